"""Images, samplers and texel buffers, on Vulkan and on the simulator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spirvana
from spirvana import Sampler
from support.shaders import compile_glsl, run, zeros

RANDOM = np.random.default_rng(5)
XY = "ivec2 p = ivec2(gl_GlobalInvocationID.xy);"


def shader(declarations, body, *flags, size=1):
    extensions = ["EXT_samplerless_texture_functions", "EXT_nonuniform_qualifier"]
    return compile_glsl(declarations, body, *flags, size=size, extensions=extensions)


def noise(shape, dtype):
    if np.dtype(dtype).kind == "f":
        return RANDOM.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return RANDOM.integers(-limits.max if limits.min else 0, limits.max, shape, dtype, True)


FORMATS = {
    "rgba8": (np.uint8, 4),
    "rgba8_snorm": (np.int8, 4),
    "rg16": (np.uint16, 2),
    "r16_snorm": (np.int16, 1),
    "r8": (np.uint8, 1),
    "rgba16f": (np.float16, 4),
    "rgba32f": (np.float32, 4),
    "r32f": (np.float32, 1),
    "rgba8ui": (np.uint8, 4),
    "rg16i": (np.int16, 2),
    "r32ui": (np.uint32, 1),
    "rgba32i": (np.int32, 4),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read_as_its_values_and_written_back(name, device):
    dtype, channels = FORMATS[name]
    prefix = "u" if name.endswith("ui") else "i" if name.endswith("i") else ""
    binary = shader(
        f"""layout(binding = 0, {name}) readonly uniform {prefix}image2D source;
        layout(binding = 1, {name}) writeonly uniform {prefix}image2D turned;
        layout(binding = 2) buffer Values {{ vec4 values[]; }};""",
        f"""{XY} imageStore(turned, p.yx, imageLoad(source, p));
        values[p.y * imageSize(source).x + p.x] = vec4(imageLoad(source, p));""",
    )
    source = noise((3, 5, channels), dtype)
    outputs = zeros((5, 3, channels), dtype), zeros((3, 5, 4), np.float32)
    _, turned, values = run(binary, source, *outputs, grid=(5, 3), device=device)
    assert_array_equal(turned, source.swapaxes(0, 1))
    expected = np.tile(np.float64([0, 0, 0, 1]), (3, 5, 1))
    is_normalized = not prefix and source.dtype.kind != "f"
    expected[..., :channels] = source / np.iinfo(dtype).max if is_normalized else source
    assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "shape", "position"),
    [
        ("image1D", (7,), "p.x"),
        ("image1DArray", (2, 7), "p.xy"),
        ("image2DArray", (2, 3, 7), "p"),
        ("image3D", (2, 3, 7), "p"),
        ("imageBuffer", (7,), "p.x"),
    ],
)
def test_dimensions(kind, shape, position, device):
    binary = shader(
        f"layout(binding = 0, r32i) uniform i{kind} cells;",
        f"""ivec3 p = ivec3(gl_GlobalInvocationID);
        int old = imageLoad(cells, {position}).x;
        imageStore(cells, {position}, ivec4(old * 1000 + p.z * 100 + p.y * 10 + p.x));""",
    )
    cells = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    digits = sum(10**axis * index for axis, index in enumerate(np.indices(shape)[::-1]))
    assert_array_equal(
        run(binary, cells, grid=shape[::-1], device=device)[0], cells * 1000 + digits
    )


def test_stores_clamp_and_round_and_nothing_happens_outside(device):
    binary = shader(
        "layout(binding = 0, rgba8) uniform image2D picture;",
        """imageStore(picture, ivec2(0, 0), vec4(-1, 2, 0.2, 0.999));
        imageStore(picture, ivec2(2, 0), vec4(1));
        imageStore(picture, ivec2(1, 0), vec4(imageLoad(picture, ivec2(-1, 1)).rgb, 1));""",
    )
    (picture,) = run(binary, np.full((2, 2, 4), 9, np.uint8), device=device)
    assert picture.tolist() == [[[0, 255, 51, 255], [0, 0, 0, 255]], [[9] * 4] * 2]


def test_atomics_make_a_histogram(device):
    binary = shader(
        "layout(binding = 0, r32ui) uniform uimage2D bins;",
        "imageAtomicAdd(bins, ivec2(i % 3, i % 2), 1u);",
        size=16,
    )
    expected = zeros((2, 3))
    np.add.at(expected, (np.arange(32) % 2, np.arange(32) % 3), 1)
    assert_array_equal(run(binary, zeros((2, 3)), grid=2, device=device)[0], expected)


SAMPLES = "layout(binding = 2) buffer Points { vec4 points[]; };"
PADDING = {
    "clamp_to_edge": "edge",
    "clamp_to_border": "constant",
    "repeat": "wrap",
    "mirrored_repeat": "symmetric",
}


@pytest.mark.parametrize("mode", PADDING)
@pytest.mark.parametrize("filter", ["linear", "nearest"])
def test_sampling_is_interpolation_in_the_padded_array(filter, mode, device):
    binary = shader(
        f"layout(binding = 0) uniform sampler2D picture; {SAMPLES}",
        "points[i] = textureLod(picture, points[i].xy, 0);",
        size=64,
    )
    picture, points = noise((4, 8, 4), np.float32), zeros((64, 4), np.float32)
    # Odd eighths of a texel: exact on any device, and never on the edge between two.
    eighths = 2 * RANDOM.integers(-32, 64, (2, 64)) + 1
    points[:, 0], points[:, 1] = eighths[0] / 64, eighths[1] / 32
    spirvana.compile(binary, device=device)((picture, Sampler(filter, mode)), points, grid=1)
    padded = np.pad(picture, [(32, 32), (32, 32), (0, 0)], PADDING[mode])
    x, y = eighths / 8 + 32
    expected = padded[y.astype(int), x.astype(int)]
    if filter == "linear":
        (left, right), (top, lower) = np.divmod(x - 0.5, 1), np.divmod(y - 0.5, 1)
        expected = sum(
            padded[top.astype(int) + dy, left.astype(int) + dx]
            * (abs(1 - dx - right) * abs(1 - dy - lower))[:, None]
            for dx in (0, 1)
            for dy in (0, 1)
        )
    assert_allclose(points, expected, atol=1e-5)


def test_a_separate_sampler_has_its_place_or_is_left_out(device):
    binary = shader(
        f"""layout(binding = 0) uniform texture3D volume;
        layout(binding = 1) uniform sampler how; {SAMPLES}""",
        "points[0] = textureLod(sampler3D(volume, how), vec3(0.5, 0.5, 0.375), 0);",
    )
    program = spirvana.compile(binary, device=device)
    volume, point = np.float32([[[8]], [[16]]]), zeros(4, np.float32)
    for samplers, expected in [([Sampler("nearest")], 8), ([None], 10), ([], 10)]:
        program(volume, *samplers, point, grid=1)
        assert point.tolist() == [expected, 0, 0, 1]
    program(Points=point, volume=volume * 2, grid=1)
    assert point[0] == 20


def test_the_default_sampler_suits_integers(device):
    binary = shader(
        f"""layout(binding = 0) uniform utexture1D cells;
        layout(binding = 1) uniform sampler how[2]; {SAMPLES}""",
        "points[0] = vec4(textureLod(usampler1D(cells, how[1]), 0.6, 0));",
    )
    _, point = run(binary, np.uint8([8, 16]), zeros(4, np.float32), device=device)
    assert point.tolist() == [16, 0, 0, 1]


def test_fetches_gathers_offsets_layers_and_sizes(device):
    binary = shader(
        f"""layout(binding = 0) uniform usampler2DArray stack;
        layout(binding = 1) uniform samplerBuffer table; {SAMPLES}""",
        """points[0] = vec4(textureSize(stack, 0), textureSize(table));
        points[1] = vec4(texelFetchOffset(stack, ivec3(0, 1, 1), 0, ivec2(2, 0)));
        points[2] = vec4(textureGather(stack, vec3(0.25, 0.5, 0.8), 1));
        points[3] = vec4(textureLodOffset(stack, vec3(0.1, 0.1, 7), 0, ivec2(1, 1)));
        points[4] = texelFetch(table, 2);""",
    )
    stack, table = noise((3, 2, 4, 2), np.uint16), noise((5, 4), np.float16)
    *_, points = run(binary, stack, table, zeros((5, 4), np.float32), device=device)
    assert points.tolist() == [
        [4, 2, 3, 5],
        [*stack[1, 1, 2], 0, 1],
        [*stack[1, [1, 1, 0, 0], [0, 1, 1, 0], 1]],
        [*stack[2, 1, 1], 0, 1],
        [*table[2]],
    ]


BRIGHTEN = (
    "layout(binding = 0, rgba8) uniform image2D picture;",
    f"{XY} imageStore(picture, p, imageLoad(picture, p) + 1.0 / 255);",
)


def test_device_arrays_of_several_sizes_after_saving_and_pickling(device, tmp_path):
    spirvana.compile(shader(*BRIGHTEN)).save(tmp_path)
    program = pickle.loads(pickle.dumps(spirvana.load(tmp_path, device)))
    for height, width in [(2, 3), (3, 2), (2, 3)]:
        picture = device.upload(zeros((height, width, 4), np.uint8))
        for _ in range(3):
            program(picture, grid=(width, height))
        assert_array_equal(np.asarray(picture), np.full((height, width, 4), 3))


@pytest.mark.parametrize(
    "picture",
    [zeros((2, 2, 3), np.uint8), zeros((2, 2, 4)), zeros(16, np.uint8), zeros((0, 2, 4), np.uint8)],
)
def test_a_wrong_array_is_told_what_is_expected(picture):
    expected = r"'picture', argument 0: expected an image of shape \(height, width, 4\) and dtype uint8, got"
    with pytest.raises(spirvana.InvalidError, match=expected):
        run(shader(*BRIGHTEN), picture)


@pytest.mark.parametrize(
    ("declaration", "body"),
    [
        ("uniform samplerCube s", "textureLod(s, vec3(1), 0)"),
        ("uniform sampler2DMS s", "texelFetch(s, ivec2(0), 0)"),
        ("uniform sampler2DShadow s", "vec4(textureLod(s, vec3(0), 0))"),
    ],
)
def test_what_is_unsupported_is_named_as_our_limit(declaration, body):
    binary = shader(f"layout(binding = 0) {declaration}; {SAMPLES}", f"points[0] = {body};")
    with pytest.raises(spirvana.UnsupportedError, match="Spirvana"):
        spirvana.compile(binary, device="sim")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("imageStore(cells, 0, uvec4(i));", "race on the image 'cells'"),
        ("imageStore(cells, int(i) + 1, uvec4(0));", "out of bounds: texel 4 of the 4"),
        ("imageStore(cells, int(i), uvec4(256));", "undefined: it does not fit"),
    ],
)
def test_the_simulator_checks_texels(body, message):
    binary = shader("layout(binding = 0, r8ui) uniform uimageBuffer cells;", body, size=4)
    with pytest.raises(spirvana.ExecutionError, match=message):
        run(binary, zeros(4, np.uint8))


def test_an_image_barrier_orders_texels(device):
    binary = shader(
        "layout(binding = 0, r32ui) coherent uniform uimage1D cells;",
        """imageStore(cells, int(t), uvec4(t)); memoryBarrierImage(); barrier();
        imageStore(cells, int(t) + 4, imageLoad(cells, 3 - int(t)));""",
        size=4,
    )
    assert run(binary, zeros(8), device=device)[0].tolist() == [0, 1, 2, 3, 3, 2, 1, 0]
