"""Tensors past the limit for one binding. The limit is lowered here, so that they stay small."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import DeviceError, UnsupportedError
from spirvana.plan import GRID, Alloc, Launch, Parameter, Plan
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program
from spirvana.runtime.rewriting.editor import Editor
from spirvana.runtime.sim import Simulator
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.target import profile
from support import plans
from support.oracles import spirv_val

LIMIT = 4096


@pytest.fixture(params=["addresses", "windows", "sim:phone"])
def small(request, gpu, monkeypatch):
    """A device whose bindings have 4 KiB. Each binary that is rewritten for it is validated."""
    rewritten = []

    def finish(editor, finish=Editor.finish):
        rewritten.append(finish(editor))
        spirv_val(rewritten[-1], "vulkan1.3")
        return rewritten[-1]

    monkeypatch.setattr(Editor, "finish", finish)
    if request.param == "sim:phone":
        yield Device(Simulator(target=profile("phone").replace(max_buffer_size=LIMIT)))
    else:
        adapter = gpu.engine.backend.queue.adapter
        monkeypatch.setattr(adapter, "target", adapter.target.replace(max_buffer_size=LIMIT))
        backend = VulkanBackend(adapter)
        backend.binds_addresses &= request.param == "addresses"
        yield Device(backend)
    assert rewritten or "refused" in request.node.name


def tied_embedding(table):
    return f"""
    func.func @main(%ids: tensor<3xi32>) -> tensor<3x150xf16> {{
      %table = arith.constant dense<"0x{table.tobytes().hex()}"> : tensor<150x32xf16>
      %e = tensor.empty() : tensor<3x32xf16>
      %rows = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}}
          ins(%ids : tensor<3xi32>) outs(%e : tensor<3x32xf16>) {{
      ^bb0(%id: i32, %o: f16):
        %row = arith.index_cast %id : i32 to index
        %j = linalg.index 1 : index
        %x = tensor.extract %table[%row, %j] : tensor<150x32xf16>
        linalg.yield %x : f16
      }} -> tensor<3x32xf16>
      %zero = arith.constant dense<0.0> : tensor<3x150xf16>
      %logits = linalg.matmul_transpose_b ins(%rows, %table : tensor<3x32xf16>, tensor<150x32xf16>) outs(%zero : tensor<3x150xf16>) -> tensor<3x150xf16>
      return %logits : tensor<3x150xf16>
    }}"""


def test_a_tied_embedding(small):
    table = np.random.default_rng(0).integers(-3, 4, (150, 32)).astype(np.float16)
    ids = np.int32([149, 0, 64])
    program = spirvana.compile(
        tied_embedding(table), device=small, target=small.target.replace(matrix_shapes=())
    )
    assert_array_equal(program(ids), table[ids] @ table.T)


@pytest.mark.parametrize("small", ["addresses"], indirect=True)
def test_a_product_on_matrix_units_if_there_are_any(small):
    program = spirvana.compile(
        """
    func.func @main(%a: tensor<128x128xf16>, %c: tensor<128x128xf32>) -> tensor<128x128xf32> {
      %y = linalg.matmul ins(%a, %a : tensor<128x128xf16>, tensor<128x128xf16>) outs(%c : tensor<128x128xf32>) -> tensor<128x128xf32>
      return %y : tensor<128x128xf32>
    }""",
        device=small,
        target=small.target.replace(emulates_matrices=False),
    )
    a = np.random.default_rng(0).integers(-3, 4, (128, 128)).astype(np.float32)
    assert_array_equal(program(a.astype(np.float16), a), a @ a + a)
    assert bool(program.kernels[0].requires.matrix_shapes) == bool(small.target.matrix_shapes)


@pytest.fixture
def chain():
    """Its kernel is new, so no rewriting of it is remembered."""
    return plans.chain_plan(2).replace(kernels=(plans.axpy().replace(),))


def test_arguments_intermediates_and_results_of_dynamic_size(chain, small, monkeypatch):
    monkeypatch.setattr("spirvana.runtime.calling.families._COMMANDS_BEFORE_GENERALIZING", 1)
    program = Program(chain, small)
    for length in (100, 1024, 1025, 2047, 1500, 2048, 7):
        x = np.arange(length, dtype=np.float32)
        assert_array_equal(program(x), 3 * x)


def test_narrow_results(small):
    program = spirvana.compile(
        """
    func.func @main(%x: tensor<5001xi8>) -> tensor<5001xi8> {
      %y = arith.muli %x, %x : tensor<5001xi8>
      return %y : tensor<5001xi8>
    }""",
        device=small,
    )
    x = np.arange(5001).astype(np.int8)
    assert_array_equal(program(x), x * x)


def test_a_shader_that_asks_for_the_length_is_refused(small):
    source = (
        "layout(binding = 0) buffer Data { uint data[]; }; void main() { data[0] = data.length(); }"
    )
    steps = (Launch(0, GRID, ("data",)),)
    plan = Plan(
        "f",
        (Parameter("data", "raw"),),
        (),
        (plans.glsl_kernel("length", source),),
        steps,
        takes_grid=True,
    )
    with pytest.raises(
        DeviceError, match=r"8,000 bytes .*maxStorageBufferRange.*'length'.*OpArrayLength"
    ):
        Program(plan, small)(np.zeros(2000, np.uint32), grid=1)


def test_past_the_real_limit(gpu):
    rows = gpu.target.max_buffer_size // 4096 + 1
    if rows > 1 << 17:
        pytest.skip("the device binds more than the test should allocate")
    program = spirvana.compile(
        f"""
    func.func @main(%x: tensor<{rows}x1024xf32>, %at: index) -> tensor<1x1024xf32> {{
      %row = tensor.extract_slice %x[%at, 0] [1, 1024] [1, 1] : tensor<{rows}x1024xf32> to tensor<1x1024xf32>
      %y = arith.negf %row : tensor<1x1024xf32>
      return %y : tensor<1x1024xf32>
    }}""",
        device=gpu,
    )
    x = np.zeros((rows, 1024), np.float32)
    x[-1] = np.arange(1024)
    assert_array_equal(program(x, rows - 1), -x[-1:])


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (
            300_000_000,
            r"<input>:2:.*argument 0 .* has 1,200,000,000 bytes.*maxMemoryAllocationSize",
        ),
        (200_000_000, r"<input>:3:.*800,000,000 bytes.*would need 12 bindings where 8 are allowed"),
    ],
)
def test_what_cannot_fit_is_refused_when_compiling(count, message):
    source = f"""
    func.func @main(%x: tensor<{count}xf32>) -> tensor<{count}xf32> {{
      %y = arith.negf %x : tensor<{count}xf32>
      return %y : tensor<{count}xf32>
    }}"""
    with pytest.raises(UnsupportedError, match=message):
        spirvana.compile(source, target="phone")


def test_a_buffer_that_32_bits_cannot_index_is_refused():
    steps = (Alloc("a", "f32", (2**31,)), Launch(0, (1, 1, 1), ("a", "a", "a"), (1, 1.0)))
    with pytest.raises(DeviceError, match="32 bits, and a buffer of 2,147,483,648 elements"):
        Program(Plan("f", kernels=(plans.axpy(),), steps=steps), "sim:h100")()
