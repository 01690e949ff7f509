"""The faults of drivers that the compiler works around. `Target.quirks` holds their names.

The pass `spirv-avoid-driver-faults` has the workarounds, and docs/driver-faults.md is made of
this table.
"""

from typing import NamedTuple


class Quirk(NamedTuple):
    """One fault of a driver."""

    name: str
    driver: str
    symptom: str
    workaround: str
    types: tuple[str, str]
    """Of the reproducer's `%a` and `%r`."""
    reproducer: str
    """Ops of a kernel that make `%r` of `%a`, with semicolons between them."""
    is_default: bool = True
    """Whether every Vulkan target has it. The others cost too much where they are not needed."""


_NVIDIA = "NVIDIA 580"
_MESA_22 = "lavapipe 22"
_MESA_26 = "lavapipe 26"
_SWIFTSHADER = "SwiftShader"

_TABLE = (
    Quirk(
        "float-choice",
        _NVIDIA,
        "A choice between two compared floats becomes a minimum or maximum, which loses NaN and "
        "the sign of zero. A NaN that the driver can compute ahead equals itself.",
        "The comparison's second operand is hidden, unless the comparison is a step of "
        "a quotient or a root.",
        ("f32", "f32"),
        "%k = arith.constant -0.75 : f32; %x = math.absf %a : f32; "
        "%r = arith.minimumf %x, %k : f32",
    ),
    Quirk(
        "negated-zero",
        _NVIDIA,
        "`c ? -x + y : -x` becomes `(c ? y : 0) - x`, which loses a negative zero.",
        "`OpFNegate` is an `xor` with a hidden sign bit, unless it only feeds products.",
        ("f32", "f32"),
        "%k = arith.constant 1.0 : f32; %n = arith.negf %a : f32; "
        "%p = arith.cmpf ugt, %n, %k : f32; %x = arith.addf %n, %k : f32; "
        "%r = arith.select %p, %x, %n : f32",
    ),
    Quirk(
        "dropped-narrowing",
        _NVIDIA,
        "A float that is narrowed and widened again is not rounded.",
        "A computed `f16` is hidden before it is widened. The bits of an `f32` pass through a "
        "minimum that changes nothing but the payload of one NaN.",
        ("f32", "f32"),
        "%x = arith.truncf %a : f32 to f16; %r = arith.extf %x : f16 to f32",
    ),
    Quirk(
        "narrow-negation",
        _NVIDIA,
        "The negation of the least `i8` or `i16` does not wrap around if it is then extended or "
        "compared.",
        "The operands and results of narrow sums and products and of 32-bit negations are hidden, "
        "and so is a value that may be a negation where it is narrowed.",
        ("i16", "i32"),
        "%k = arith.constant 0 : i16; %x = arith.subi %k, %a : i16; "
        "%r = arith.extsi %x : i16 to i32",
    ),
    Quirk(
        "conditional-sum-64",
        _NVIDIA,
        "A 64-bit sum with a condition in it, such as `c ? x + 1 : x`, is wrong. The driver also "
        "makes one of a division by a large number.",
        "The operands and results of 64-bit sums and products are hidden, and those of a division "
        "unless the divisor is a positive constant.",
        ("i64", "i64"),
        "%z = arith.constant 0 : i64; %k = arith.constant 1 : i64; "
        "%p = arith.cmpi ne, %a, %z : i64; %x = arith.subi %a, %k : i64; "
        "%r = arith.select %p, %x, %a : i64",
    ),
    Quirk(
        "constant-shift",
        _NVIDIA,
        "A left shift by a constant is joined wrongly to a sign extension, to a comparison, or to "
        "the other half of a byte swap.",
        "The count is hidden in every width but 32.",
        ("i8", "i64"),
        "%k = arith.constant 31 : i64; %x = arith.extsi %a : i8 to i64; "
        "%r = arith.shli %x, %k : i64",
    ),
    Quirk(
        "merged-narrow-tests",
        _NVIDIA,
        "Two narrow minima, maxima or comparisons are wrong when the driver merges them.",
        "The second operand of a narrow comparison is hidden, and a narrow minimum or maximum is a "
        "choice by such a comparison.",
        ("i16", "i16"),
        "%z = arith.constant 0 : i16; %k = arith.constant 1 : i16; "
        "%x = arith.maxsi %a, %z : i16; %p = arith.cmpi eq, %x, %z : i16; "
        "%r = arith.select %p, %k, %x : i16",
    ),
    Quirk(
        "unsigned-maximum",
        _NVIDIA,
        "An unsigned maximum with zero is taken to be signed.",
        "The operands of `UMax` are hidden.",
        ("i32", "i32"),
        "%z = arith.constant 0 : i32; %x = arith.minsi %a, %z : i32; %r = arith.maxui %x, %z : i32",
    ),
    Quirk(
        "narrow-bit-count",
        _NVIDIA,
        "`OpBitCount` takes a zero-extended `i8` or `i16` to be sign-extended.",
        "The operand is hidden.",
        ("i16", "i16"),
        "%r = math.ctpop %a : i16",
    ),
    Quirk(
        "vector-division-64",
        _NVIDIA,
        "A division of vectors of 64-bit integers is wrong, and sometimes the code around it.",
        "It is a loop of 64 steps.",
        ("vector<2xi64>", "vector<2xi64>"),
        "%k = arith.constant dense<25> : vector<2xi64>; %r = arith.divsi %a, %k : vector<2xi64>",
    ),
    Quirk(
        "conversion-to-64",
        _NVIDIA,
        "A conversion from a float to a 64-bit integer saturates the low word.",
        "Each word is converted by itself.",
        ("f32", "i32"),
        "%x = arith.fptosi %a : f32 to i64; %r = arith.trunci %x : i64 to i32",
    ),
    Quirk(
        "carried-boolean",
        _NVIDIA,
        "The compiler crashes on some loops that carry a boolean.",
        "The boolean is carried as an integer.",
        ("i32", "i1"),
        "%z = arith.constant 0 : i32; %k = arith.constant 1 : i32; %t = arith.constant true; "
        "%r = scf.for %i = %z to %a step %k iter_args(%p = %t) -> i1 : i32 "
        "{ %q = arith.xori %p, %t : i1; scf.yield %q : i1 }",
    ),
    Quirk(
        "folded-zero",
        _MESA_26,
        "`x * 0`, `x + 0`, `x - x`, `x / 0` and `0 / x` are folded as if `x` were a real number. "
        "Drivers without `SignedZeroInfNanPreserve` are allowed to.",
        "With `NoContraction`, such an op is a choice between its possible results.",
        ("f32", "f32"),
        "%z = arith.constant 0.0 : f32; %r = arith.mulf %a, %z : f32",
    ),
    Quirk(
        "round-trip-zero",
        _MESA_26,
        "A conversion from a float to an integer and back becomes `trunc`, which can give -0.",
        "The integer is hidden.",
        ("f32", "f32"),
        "%x = arith.fptosi %a : f32 to i32; %r = arith.sitofp %x : i32 to f32",
    ),
    Quirk(
        "round-even-64",
        _MESA_26,
        "`RoundEven` of the f64 1.5 is 1.",
        "It is computed with `Floor`.",
        ("f64", "f64"),
        "%r = math.roundeven %a : f64",
    ),
    Quirk(
        "unsigned-conversion",
        _SWIFTSHADER,
        "An unsigned integer of 2^31 or more is rounded twice on its way to f32.",
        "Its halves are converted apart and added, unless it is known to be smaller.",
        ("i32", "f32"),
        "%r = arith.uitofp %a : i32 to f32",
    ),
    Quirk(
        "branches-in-loop",
        _SWIFTSHADER,
        "The time and memory of a build double with each branch in the body of a loop.",
        "Each such branch lies inside one on the unknown zero.",
        ("i32", "i32"),
        "%z = arith.constant 0 : i32; %k = arith.constant 1 : i32; "
        "%r = scf.for %i = %z to %a step %k iter_args(%x = %a) -> i32 : i32 "
        "{ %p = arith.cmpi ne, %i, %z : i32; %y = scf.if %p -> i32 "
        "{ %q = arith.divui %x, %i : i32; scf.yield %q : i32 } else { scf.yield %x : i32 }; "
        "scf.yield %y : i32 }",
        is_default=False,
    ),
    Quirk(
        "extended-comparison",
        _MESA_22,
        "An `i32` that was extended to 64 bits is compared with a constant as if unsigned.",
        "The extended value is hidden.",
        ("i32", "i1"),
        "%k = arith.constant 5 : i64; %x = arith.extsi %a : i32 to i64; "
        "%r = arith.cmpi slt, %x, %k : i64",
    ),
    Quirk(
        "values-after-loop",
        _MESA_22,
        "A value that a loop computes goes on changing for an invocation that has left the loop, "
        "while its neighbours are still in it.",
        "Only the header's arguments leave a loop: the last trip goes round once more.",
        ("i32", "i32"),
        "%k = arith.constant 3 : i32; %r = scf.while (%i = %k) : (i32) -> i32 "
        "{ %n = arith.addi %i, %k : i32; %p = arith.cmpi slt, %n, %a : i32; "
        "scf.condition(%p) %n : i32 } do { ^bb0(%j: i32): scf.yield %j : i32 }",
    ),
    Quirk(
        "partial-subgroup",
        _MESA_22,
        "`NumSubgroups` does not count a subgroup that is not full.",
        "It is raised to what the workgroup's size needs, unless all subgroups are full.",
        ("i32", "i32"),
        "%n = gpu.num_subgroups : index; %r = arith.index_cast %n : index to i32",
    ),
    Quirk(
        "swapped-loop-values",
        _MESA_22,
        "A loop that invocations leave at different times loses a carried value if its next value "
        "is a copy of another carried one.",
        "Each trip's values pass through a branch on the unknown zero.",
        ("i32", "i32"),
        "%z = arith.constant 0 : i32; %k = arith.constant 1 : i32; "
        "%r, %s = scf.for %i = %z to %a step %k iter_args(%x = %a, %y = %k) -> (i32, i32) : i32 "
        "{ scf.yield %y, %x : i32, i32 }",
        is_default=False,
    ),
    Quirk(
        "inferred-zero",
        _MESA_22,
        "As `folded-zero`, where only the driver sees that an operand is zero.",
        "With `NoContraction`, the operands of sums and products are hidden.",
        ("f32", "f32"),
        "%k = arith.constant 1.0 : f32; %p = arith.cmpf ogt, %k, %k : f32; "
        "%z = arith.uitofp %p : i1 to f32; %r = arith.mulf %z, %a : f32",
        is_default=False,
    ),
)

QUIRKS = {quirk.name: quirk for quirk in _TABLE}

DEFAULT_QUIRKS = frozenset(quirk.name for quirk in _TABLE if quirk.is_default)
"""Of every Vulkan target, since a saved program may run on any driver."""
OLD_LAVAPIPE_QUIRKS = DEFAULT_QUIRKS | {each.name for each in _TABLE if each.driver == _MESA_22}
SWIFTSHADER_QUIRKS = DEFAULT_QUIRKS | {each.name for each in _TABLE if each.driver == _SWIFTSHADER}
