"""Small plans around GLSL kernels, to test the runtime without the compiler."""

from functools import cache

import numpy as np

from spirvana.binary.reflection import reflect
from spirvana.plan import (
    Alloc,
    Apply,
    Binding,
    Constant,
    Kernel,
    Launch,
    Parameter,
    Plan,
    Query,
    Requirements,
    Result,
    ScalarSlot,
    SpecConstant,
)
from support.oracles import glslang, spirv_val


def glsl_kernel(name, source, roles=None, **fields):
    """`roles` maps binding numbers to roles other than argument."""
    spirv = glslang("#version 450\n" + source)
    spirv_val(spirv, "vulkan1.1")
    binary = reflect(spirv)
    (entry,) = binary.entry_points
    bindings = [
        Binding(
            b.set, b.binding, b.reads, b.writes, b.kind, (roles or {}).get(b.binding, "argument")
        )
        for b in entry.bindings
    ]
    return Kernel(
        name,
        spirv,
        workgroup_size=entry.workgroup_size,
        workgroup_size_ids=entry.workgroup_size_ids,
        bindings=tuple(bindings),
        spec_constants=tuple(SpecConstant(c.id, c.dtype, c.name) for c in binary.spec_constants),
        requires=Requirements(binary.version, binary.capabilities, binary.extensions),
        **fields,
    )


@cache
def axpy():
    """out = scale * a + b"""
    source = """
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 1) readonly buffer B { float b[]; };
    layout(binding = 2) writeonly buffer Out { float result[]; };
    layout(push_constant) uniform P { uint count; float scale; };
    void main() {
      uint i = gl_GlobalInvocationID.x;
      if (i < count) result[i] = scale * a[i] + b[i];
    }"""
    return glsl_kernel("axpy", source, slots=(ScalarSlot(0, "index"), ScalarSlot(4, "f32")))


@cache
def checked_copy():
    source = """
    layout(local_size_x = 1) in;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 1) writeonly buffer Out { float result[]; };
    layout(binding = 2) buffer Status { uint status; };
    void main() {
      float x = a[gl_WorkGroupID.x];
      if (x < 0) atomicMax(status, 1);
      else if (x > 100) atomicMax(status, 2);
      else result[gl_WorkGroupID.x] = x;
    }"""
    return glsl_kernel("copy", source, {2: "status"}, messages=("negative", "too large"))


def vector(name, kind="tensor", dtype="f32"):
    return Parameter(name, kind, dtype, (None,))


def vector_result(name, dtype="f32"):
    return Result(name, dtype, (None,))


def launch_axpy(scale, a, b, out):
    count = Query(a)
    return Launch(0, (Apply("ceildivsi", (count, 64)), 1, 1), (a, b, out), (count, scale))


def new_axpy(scale, a, b, out):
    return Alloc(out, "f32", (Query(a),)), launch_axpy(scale, a, b, out)


def axpy_plan():
    parameters = (Parameter("scale", "scalar", "f32"), vector("a"), vector("b"))
    steps = new_axpy("scale", "a", "b", "out")
    return Plan("axpy", parameters, (vector_result("out"),), (axpy(),), steps)


def chain_plan(length):
    """(length + 1) * x, by one kernel after another."""
    steps = [step for i in range(length) for step in new_axpy(1.0, f"x{i}", "x0", f"x{i + 1}")]
    return Plan("chain", (vector("x0"),), (vector_result(f"x{length}"),), (axpy(),), tuple(steps))


def checked_plan():
    steps = (Alloc("out", "f32", (Query("a"),)), Launch(0, (Query("a"), 1, 1), ("a", "out")))
    return Plan("checked", (vector("a"),), (vector_result("out"),), (checked_copy(),), steps)


def identity_plan(dtype, rank):
    shape = (None,) * rank
    return Plan("identity", (Parameter("x", "tensor", dtype, shape),), (Result("x", dtype, shape),))


def accumulator_plan(weights=(10, 20, 30, 40)):
    """total += scale * weight; return total + x"""
    data = np.asarray(weights, np.float32).data.cast("B").toreadonly()
    constants = (
        Constant("w", "f32", (len(weights),), data, "layer.weight"),
        Constant("t", "f32", (len(weights),), np.float32(1).tobytes(), "total", mutable=True),
    )
    parameters = (
        Parameter("a0", "tensor", "f32", (len(weights),), "x"),
        Parameter("a1", "scalar", "f32", (), "scale"),
    )
    steps = (launch_axpy("a1", "w", "t", "t"), *new_axpy(1.0, "t", "a0", "out"))
    return Plan("accumulate", parameters, (vector_result("out"),), (axpy(),), steps, constants)
