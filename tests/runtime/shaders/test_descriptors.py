"""Arrays of descriptors, buffer addresses, names and reflection."""

import numpy as np
import pytest

import spirvana
from support.shaders import compile_glsl, counting, optimized, zeros

EXTENSIONS = ["EXT_nonuniform_qualifier", "EXT_buffer_reference", "EXT_buffer_reference2"]


def shader(declarations, body, size=4):
    return compile_glsl(declarations, body, size=size, extensions=EXTENSIONS)


def gathering(length):
    return shader(
        f"""layout(binding = 0) buffer Part {{ uint words[]; }} parts[{length}];
        layout(binding = 1) uniform Bias {{ uint bias; }} biases[2];
        layout(binding = 2) buffer Sums {{ uint sums[]; }};""",
        """sums[i] = parts[nonuniformEXT(i % 3)].words[i] + biases[1].bias;
        parts[1].words[4 + i] = parts[0].words.length();""",
    )


@pytest.mark.parametrize("length", ["3", ""])
def test_an_array_of_buffers_is_a_list(length, device):
    parts, sums = [counting(5) + 10, counting(8) + 20, counting(4) + 30], zeros(4)
    biases = [np.uint32([1000]), np.uint32([100])]
    spirvana.compile(gathering(length), device=device)(parts, biases, sums, grid=1)
    assert sums.tolist() == [110, 121, 132, 113]
    assert parts[1].tolist() == [20, 21, 22, 23, 5, 5, 5, 5]


def test_lists_are_checked():
    biases, sums = [zeros(1)] * 2, zeros(4)
    with pytest.raises(spirvana.InvalidError, match="expected a list of 3, got ndarray"):
        spirvana.compile(gathering("3"), device="sim")(zeros(8), biases, sums, grid=1)
    with pytest.raises(spirvana.ExecutionError, match="out of bounds: index 2 into 2 elements"):
        spirvana.compile(gathering(""), device="sim")([zeros(8), zeros(8)], biases, sums, grid=1)


def test_images_of_different_sizes_in_one_list(device):
    binary = shader(
        """layout(binding = 0) uniform sampler2D sources[];
        layout(binding = 1, r32f) uniform image1D targets[2];""",
        """float x = texelFetch(sources[nonuniformEXT(i % 3)], ivec2(0), 0).x;
        imageStore(targets[nonuniformEXT(i / 2)], int(i % 2), vec4(x));""",
    )
    sources = [np.full((size, size), size, np.float32) for size in (1, 2, 3)]
    targets = [zeros(2, np.float32), zeros(3, np.float32)]
    spirvana.compile(binary, device=device)(sources, targets, grid=1)
    assert [each.tolist() for each in targets] == [[1, 2], [3, 1, 0]]


WORDS = """layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Constants { Words source; Words result; };"""


def test_a_device_array_gives_its_address(device):
    binary = shader(WORDS, "result.at[i] = Words(uint64_t(source) + 4 * i).at[1] * 2;")
    for variant in (binary, optimized(binary)):
        program = spirvana.compile(variant, device=device)
        source, result = device.upload(counting(8)), device.upload(zeros(4))
        program(source.address, result.address, grid=1)
        assert np.asarray(result).tolist() == [2, 4, 6, 8]
        program(source[2:], result, grid=1)
        assert np.asarray(result).tolist() == [6, 8, 10, 12]


def test_each_invocation_follows_its_own_list(device):
    binary = shader(
        """layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
        layout(binding = 0) buffer Heads { Node heads[]; };
        layout(binding = 1) buffer Sums { uint sums[]; };""",
        "for (Node n = heads[i]; uint64_t(n) != 0; n = n.next) sums[i] += n.value;",
    )
    nodes, heads = [], [0]
    for value in (1, 10, 100):
        nodes.append(device.upload(np.uint64([heads[-1], value])))
        heads.append(nodes[-1].address)
    for variant in (binary, optimized(binary)):
        sums = zeros(4)
        spirvana.compile(variant, device=device)(np.uint64(heads), sums, grid=1)
        assert sums.tolist() == [0, 1, 11, 111]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("result.at[i + 1] = 0;", "out of bounds: index 4 into 4 elements of the array at address"),
        ("Words(uint64_t(result) - 4).at[0] = 0;", "out of bounds: the array at address"),
        ("result.at[0] = i;", "race on the array at address"),
        ("Words none = Words(uint64_t(i / 8)); result.at[i] = none.at[0];", "the null address"),
        ("result.at[i] = Words(uint64_t(source) + 2).at[0];", "misaligned"),
    ],
)
def test_the_simulator_knows_each_address(body, message):
    device = spirvana.device("sim")
    program = spirvana.compile(shader(WORDS, body), device=device)
    with pytest.raises(spirvana.ExecutionError, match=message):
        program(device.upload(zeros(4)), device.upload(zeros(4)), grid=1)


def test_an_address_races_with_a_binding_of_the_same_array():
    binary = shader(
        f"{WORDS} layout(binding = 0) buffer B {{ uint bound[]; }};", "result.at[i] = bound[3 - i];"
    )
    array = spirvana.device("sim").upload(zeros(4))
    with pytest.raises(spirvana.ExecutionError, match="race"):
        spirvana.compile(binary, device="sim")(array, array, array, grid=1)


def test_the_address_of_a_freed_array_is_a_fault():
    device = spirvana.device("sim")
    program = spirvana.compile(shader(WORDS, "result.at[i] = source.at[i];"), device=device)
    stale = device.upload(zeros(4)).address
    with pytest.raises(spirvana.ExecutionError, match="belongs to no live array"):
        program(stale, device.upload(zeros(4)), grid=1)


REFLECTED = """
    struct Body { vec2 position; float mass; };
    layout(constant_id = 3) const float STEP = 0.5;
    layout(set = 1, binding = 0) uniform Settings { float gain; ivec2 size; } settings;
    layout(binding = 4) buffer Bodies { Body bodies[]; };
    layout(binding = 1) buffer Values { float at[]; } values;
    layout(binding = 2, rg16f) uniform image2D unused[3];
    layout(push_constant) uniform Constants { uint count; vec2 scale; };"""


def test_parameters_are_listed_in_call_order_and_passed_by_name(device):
    body = "if (i < count) values.at[i] = bodies[i].mass * settings.gain * scale.y + STEP;"
    program = spirvana.compile(shader(REFLECTED, body), device=device)
    values, unused, bodies, settings, count, scale = program.parameters
    assert values == ("values", 0, 1, "storage_buffer", np.float32, (None,), None)
    assert unused == ("unused", 0, 2, "storage_image", np.float16, (None, None, 2), 3)
    assert (bodies.name, bodies.dtype.names, bodies.dtype.itemsize) == (
        "Bodies",
        ("position", "mass"),
        16,
    )
    assert settings[:4] == ("settings", 1, 0, "uniform_buffer")
    assert count[:5] == ("count", None, None, "push_constant", np.uint32)
    assert (scale.dtype, scale.shape) == (np.float32, (2,))
    assert program.specialization_constants == (("STEP", 3, np.float32, 0.5),)

    named = {"Bodies": np.zeros(4, bodies.dtype), "settings": np.zeros((), settings.dtype)}
    named["Bodies"]["mass"], named["settings"]["gain"] = [1, 2, 3, 4], 10
    result = zeros(4, np.float32)
    program(result, None, scale=[0, 2], count=3, **named, grid=1, specialization={"STEP": 1.0})
    assert result.tolist() == [21, 41, 61, 0]


def test_mlir_arguments_go_by_their_names_in_the_source():
    program = spirvana.compile(
        """gpu.module @m { gpu.func @fill(%value: f32, // %comment: i32
            %cells: memref<?xf32>) kernel {
          %i = gpu.block_id x
          memref.store %value, %cells[%i] : memref<?xf32>
          gpu.return
        } }""",
        device="sim",
    )
    value, cells = program.parameters
    assert (value.name, value.kind) == ("value", "scalar")
    assert cells[:6] == ("cells", 0, 1, "memref", np.float32, (None,))
    array = zeros(2, np.float32)
    program(cells=array, value=3.0, grid=2)
    assert array.tolist() == [3, 3]
