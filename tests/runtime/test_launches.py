"""How kernels get their arguments, and what is refused before a driver sees it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import InvalidError, UnsupportedError
from spirvana.plan import GRID, Launch, Parameter, Plan, Query, Requirements, ScalarSlot
from spirvana.runtime.program import Program
from support import plans

RAW = Parameter("data", "raw", shape=(4,))


def direct(device, kernel, parameters=(RAW,), scalars=()):
    buffers = tuple(each.name for each in parameters if each.kind == "raw")
    steps = (Launch(0, GRID, buffers, scalars),)
    return Program(Plan("kernel", parameters, (), (kernel,), steps, takes_grid=True), device)


@pytest.fixture(scope="module")
def numbering():
    source = """
    layout(binding = 0) writeonly buffer Data { uint data[]; };
    layout(push_constant) uniform P { uint base_x, base_y, width; };
    void main() {
      uint i = (gl_WorkGroupID.y + base_y) * width + gl_WorkGroupID.x + base_x;
      data[i] = i;
    }"""
    slots = (
        ScalarSlot(0, "i32", "grid_base", 0),
        ScalarSlot(4, "i32", "grid_base", 1),
        ScalarSlot(8, "i32", "grid_size", 0),
    )
    return plans.glsl_kernel("numbering", source, slots=slots)


@pytest.fixture(scope="module")
def specialized():
    source = """
    layout(local_size_x_id = 0) in;
    layout(constant_id = 3) const float value = 1.0;
    layout(constant_id = 4) const bool negate = false;
    layout(binding = 0) writeonly buffer Data { float data[]; };
    void main() { data[gl_LocalInvocationID.x] = negate ? -value : value; }"""
    return plans.glsl_kernel("specialized", source)


@pytest.mark.parametrize("grid", [(3, 2), (70001, 1), (2, 65536), (0, 5)])
def test_grids_past_the_limits_are_split(gpu, numbering, grid):
    count = grid[0] * grid[1]
    data = np.zeros(count + 1, np.uint32)
    direct(gpu, numbering)(data, grid=grid)
    assert_array_equal(data, [*range(count), 0])


def test_a_kernel_without_a_grid_base_cannot_be_split(device, specialized):
    with pytest.raises(UnsupportedError, match="maxComputeWorkGroupCount"):
        direct(device, specialized)(np.zeros(4), grid=(1, 2**31, 1))


@pytest.mark.parametrize("grid", [None, (1, 2, 3, 4), (), (-1,), 1.5, "1", (2**32, 1, 1)])
def test_bad_grids(device, numbering, grid):
    with pytest.raises(InvalidError, match="grid"):
        direct(device, numbering)(np.zeros(4), grid=grid)


def test_specialization_constants(device, specialized):
    program = direct(device, specialized)
    for values, expected in (
        (None, [1, 0, 0]),
        ({0: 3, "value": 2.5}, [2.5, 2.5, 2.5]),
        ({0: 2, 4: True}, [-1, -1, 0]),
    ):
        data = np.zeros(3, np.float32)
        program(data, grid=1, specialization=values)
        assert_array_equal(data, expected)
    with pytest.raises(InvalidError, match="no specialization constant 'size'"):
        program(data, grid=1, specialization={"size": 1})
    with pytest.raises(UnsupportedError, match=r"workgroups of \[100000, 1, 1\]"):
        program(data, grid=1, specialization={0: 100_000})


def test_uniforms_sets_spilled_scalars_and_exact_lengths(device):
    source = """
    layout(set = 0, binding = 1) uniform U { vec4 u; };
    layout(set = 2, binding = 0) writeonly buffer Data { float data[]; };
    layout(set = 2, binding = 7) readonly buffer Spill { int unused; int spilled; };
    layout(push_constant) uniform P { vec2 pair; };
    void main() { data[0] = u.y; data[1] = pair.y; data[2] = spilled; data[3] = data.length(); }"""
    slots = (ScalarSlot(0, "f32"), ScalarSlot(4, "f32"), ScalarSlot(4, "i32", spilled=True))
    kernel = plans.glsl_kernel("mixed", source, {7: "spill"}, slots=slots)
    parameters = (
        Parameter("u", "raw", shape=(16,)),
        RAW,
        Parameter("pair", "scalar", "f32", (2,)),
        Parameter("n", "scalar", "i32"),
    )
    scalars = (Query("pair", "element", 0), Query("pair", "element", 1), "n")
    program = direct(device, kernel, parameters, scalars)
    uniform = np.array([(1, (2, 3, 4))], [("x", "f4"), ("rest", "f4", 3)])
    for n in (-9, 11):
        data = np.zeros(5, np.float32)
        program(uniform, data, (5, 6), n, grid=1)
        assert_array_equal(data, [2, 6, n, 5, 0])
    with pytest.raises(
        InvalidError, match="argument 0: expected a buffer of at least 16 bytes, got 8"
    ):
        program(bytes(8), data, (5, 6), 1, grid=1)


@pytest.mark.parametrize("kind", ["uniform", "buffer"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_buffer_that_ends_within_a_word(device, kind, count):
    source = f"""
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(binding = 0) {kind} In {{ float16_t {", ".join("cba"[-count:])}; }};
    layout(binding = 1) writeonly buffer Data {{ float data[]; }};
    void main() {{ data[0] = a; }}"""
    program = direct(device, plans.glsl_kernel("half", source), (Parameter("in", "raw"), RAW))
    data = np.zeros(1, np.float32)
    program(np.full(count, 3, np.float16), data, grid=1)
    assert data[0] == 3


def test_push_constants_as_one_block(device):
    source = """
    layout(binding = 0) writeonly buffer Data { float data[]; };
    layout(push_constant) uniform P { int n; vec2 pair; };
    void main() { data[0] = n; data[1] = pair.x; data[2] = pair.y; }"""
    kernel = plans.glsl_kernel(
        "push", source, slots=(ScalarSlot(0, "i32"), ScalarSlot(8, "f32"), ScalarSlot(12, "f32"))
    )
    parameters = (RAW, Parameter("n", "scalar", "i32"), Parameter("pair", "scalar", "f32", (2,)))
    scalars = ("n", Query("pair", "element", 0), Query("pair", "element", 1))
    program = direct(device, kernel, parameters, scalars)
    block = np.array([(-3, 0, (4, 5))], [("n", "i4"), ("padding", "i4"), ("pair", "f4", 2)])
    for rest in (
        [block],
        [block[0]],
        [block.tobytes()],
        [block.view(np.uint32)],
        [np.int32([-3]), (4, 5)],
    ):
        data = np.zeros(3, np.float32)
        program(data, *rest, grid=1)
        assert_array_equal(data, [-3, 4, 5])
    with pytest.raises(InvalidError, match="block of 16 bytes, got 24 bytes of int64"):
        program(data, np.int64([-3, 4, 5]), grid=1)


def test_the_subgroup_size_is_the_targets(gpu):
    source = """
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 128) in;
    layout(binding = 0) writeonly buffer Data { uint data[]; };
    void main() { data[gl_LocalInvocationID.x] = subgroupAdd(1); }"""
    data = np.zeros(128, np.uint32)
    direct(gpu, plans.glsl_kernel("count", source))(data, grid=1)
    assert_array_equal(data, gpu.target.subgroup_size)


def test_a_big_endian_binary(gpu, specialized):
    swapped = np.frombuffer(specialized.spirv, np.uint32).byteswap().tobytes()
    data = np.zeros(1, np.float32)
    direct(gpu, replace(specialized, spirv=swapped))(data, grid=1)
    assert data[0] == 1


@pytest.mark.parametrize(
    ("needs", "named"),
    [
        (Requirements(version=(1, 9)), "SPIR-V 1.9"),
        (Requirements(capabilities=("Kernel",)), "capability Kernel"),
        (Requirements(extensions=("SPV_KHR_ray_query",)), "extension SPV_KHR_ray_query"),
        (Requirements(subgroup_size=256), "subgroups of 256"),
        (Requirements(workgroup_memory=2**20), "1048576 bytes of workgroup memory"),
        (Requirements(matrix_shapes=((3, 3, 3, "f16", "f16", "f32", "f32"),)), "matrices of 3x3x3"),
    ],
)
def test_a_missing_feature_is_named(device, specialized, needs, named):
    with pytest.raises(UnsupportedError, match=named):
        direct(device, replace(specialized, requires=needs))(np.zeros(4), grid=1)
