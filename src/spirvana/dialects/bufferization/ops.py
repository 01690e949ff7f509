"""The ops of the `bufferization` dialect that stand between tensors and memrefs."""

from spirvana.dialects.common import checks
from spirvana.dialects.common.checks import ANY_MEMREF, ANY_TENSOR, TENSOR_OR_MEMREF
from spirvana.dialects.common.syntax import CAST
from spirvana.ir import I1, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import ANY_ATTR, FLAG
from spirvana.ir.constraints import TENSOR, Derived

dialect = Dialect("bufferization")
_PROMISES = "{? restrict{restrict}}{? writable{writable}}"


def _verify_conversion(op: Operation) -> None:
    checks.check_same_element(op, op.operands[0].type, op.result.type)
    checks.check_compatible(op, op.operands[0].type, op.result.type)


def _verify_alloc(op: Operation) -> None:
    if op.group("copy"):
        checks.check_count(op, "dynamic sizes beside a copy", len(op.group("dynamic_sizes")), 0)
    else:
        checks.check_dynamic_sizes(op, "dynamic_sizes")


def _verify_materialize(op: Operation) -> None:
    checks.check_copy(op)
    destination = op.operands[1].type
    checks.check_types(op, "results", op.results, checks.tensors_among(destination))


dialect.op(
    "alloc_tensor",
    operands={"dynamic_sizes*": INDEX, "copy?": "result", "size_hint?": INDEX},
    results={"result": TENSOR},
    attributes={"memory_space": ANY_ATTR.optional()},
    traits=[Trait.ALLOCATES],
    syntax="({dynamic_sizes}){? copy({copy})}{? size_hint={size_hint}}{attrs} : {result:type}",
    verify=_verify_alloc,
)
dialect.op(
    "dealloc_tensor", operands={"tensor": ANY_TENSOR}, syntax="{tensor}{attrs} : {tensor:type}"
)
dialect.op(
    "clone",
    operands={"source": ANY_MEMREF},
    results={"result": ANY_MEMREF},
    traits=[Trait.ALLOCATES],
    syntax=CAST,
    verify=_verify_conversion,
)
dialect.op(
    "to_tensor",
    operands={"buffer": ANY_MEMREF},
    results={"result": ANY_TENSOR},
    attributes={"restrict": FLAG, "writable": FLAG},
    traits=[Trait.READS],
    syntax="{buffer}" + _PROMISES + "{attrs} : {buffer:type} to {result:type}",
    verify=_verify_conversion,
)
dialect.op(
    "to_buffer",
    operands={"tensor": ANY_TENSOR},
    results={"buffer": ANY_MEMREF},
    attributes={"read_only": FLAG},
    traits=[Trait.ALLOCATES],
    syntax="{tensor}{? read_only{read_only}}{attrs} : {tensor:type} to {buffer:type}",
    verify=_verify_conversion,
)
dialect.op(
    "materialize_in_destination",
    operands={"source": TENSOR, "dest": TENSOR_OR_MEMREF},
    results={"result?": TENSOR},
    attributes={"restrict": FLAG, "writable": FLAG},
    traits=[Trait.BUFFERS],
    syntax="{source} in" + _PROMISES + " {dest}{attrs} : {signature}",
    verify=_verify_materialize,
)


def _verify_dealloc(op: Operation) -> None:
    checks.check_count(op, "conditions", len(op.group("conditions")), len(op.group("memrefs")))


dialect.op(
    "dealloc",
    operands={"memrefs*": ANY_MEMREF, "conditions*": I1, "retained*": ANY_MEMREF},
    results={"updatedConditions*": Derived(lambda known: [I1] * len(known["retained"]))},
    syntax="{? ({memrefs:typed}) if ({conditions})}{? retain ({retained:typed})}{attrs}",
    verify=_verify_dealloc,
)
