"""What the typed builders make is valid, to us and to mlir-opt."""

import ml_dtypes
import numpy as np
import pytest

from spirvana import InvalidError, ir
from spirvana.dialects import (
    affine,
    arith,
    bufferization,
    builtin,
    cf,
    complex,
    func,
    gpu,
    linalg,
    math,
    memref,
    ml_program,
    scf,
    tensor,
    vector,
)
from spirvana.ir import DYNAMIC, F32, I32, INDEX, MemRefType, TensorType, VectorType
from support.oracles import mlir_opt


def function(*inputs):
    module = builtin.module()
    main = func.func(ir.Builder(module.body), "main", inputs)
    return module, ir.Builder(main.body), *main.body.arguments


def check(module, b, *results):
    func.return_(b, results)
    ir.verify(module)
    assert str(ir.parse_module(str(module))) == str(module)
    mlir_opt(str(module))


def test_scalars_and_control_flow():
    module, b, x, n = function(F32, I32)
    is_small = arith.cmpf(b, "olt", math.fma(b, x, math.exp(b, x), arith.negf(b, x)), 0.5)
    cf.assert_(b, arith.ori(b, is_small, math.isnan(b, x)), "too large")
    (chosen,) = scf.if_(b, is_small, lambda: [x], lambda: [arith.sitofp(b, n, F32)])
    (total,) = scf.for_(b, 0, n, 1, [n], lambda i, carried: [arith.addi(b, carried[0], i)])
    (halved,) = scf.while_(
        b,
        [total],
        lambda values: (arith.cmpi(b, "sgt", values[0], 1), values),
        lambda values: [arith.shrsi(b, values[0], 1)],
    )
    z = complex.create(b, x, chosen)
    position = affine.apply(b, ir.projection_map(1, [0]), [arith.index_cast(b, halved, INDEX)])
    for bound in (affine.min_, affine.max_):
        position = bound(b, ir.projection_map(2, [0, 1]), [position, arith.constant(b, 4, INDEX)])
    check(module, b, complex.abs(b, complex.mul(b, z, z)), position)
    assert str(module).index("affine.min") < str(module).index("affine.max")
    assert "(%arg0: f32, %arg1: i32) -> (f32, index)" in str(module)


def test_tensors():
    module, b, x, indices = function(TensorType((DYNAMIC, 6), F32), TensorType((5, 1), I32))
    rows, _ = tensor.sizes_of(b, x)
    zero = arith.constant(b, 0, F32)
    split = tensor.expand_shape(b, x, [[0], [1, 2]], [rows, 2, 3])
    row = tensor.extract_slice(b, x, [0, 0], [1, 6], dropped=[0])
    gathered = tensor.gather(b, x, indices, [0])
    results = {
        tensor.collapse_shape(b, split, [[0, 1], [2]]): "?x3xf32",
        tensor.insert_slice(b, row, x, [1, 0], [1, 6]): "?x6xf32",
        tensor.pad(b, x, [0, 1], [rows, 2], zero): "?x9xf32",
        tensor.concat(b, [gathered, gathered], 1): "5x12xf32",
        tensor.scatter(b, gathered, x, indices, [0]): "?x6xf32",
        tensor.reshape(b, x, [6, rows]): "6x?xf32",
        tensor.splat(b, zero, [rows, 2]): "?x2xf32",
        tensor.generate(b, [6], lambda at: tensor.extract(b, row, at)): "6xf32",
    }
    check(module, b, *results)
    assert [str(value.type) for value in results] == [f"tensor<{t}>" for t in results.values()]


def test_structured_ops():
    module, b, x, image = function(TensorType((4, 4), F32), TensorType((1, 1, 8, 8), F32))

    def zeros(*shape):
        return linalg.fill(b, arith.constant(b, 0, F32), tensor.empty(b, shape, F32))

    def add_row_number(element, _):
        row = arith.index_cast(b, linalg.index(b, 0), I32)
        return [arith.addf(b, element, arith.sitofp(b, row, F32))]

    identity = ir.projection_map(2, [0, 1])
    product = linalg.matmul(b, x, linalg.transpose(b, x, zeros(4, 4), [1, 0]), zeros(4, 4))
    (y,) = linalg.generic(b, [product], [x], [identity] * 2, ["parallel"] * 2, add_row_number)
    (sums,) = linalg.reduce(b, [y], [zeros(4)], [1], lambda a, s: [arith.addf(b, a, s)])
    window = linalg.broadcast(b, linalg.softmax(b, x, x, 1), zeros(1, 1, 4, 4), [0, 1])
    maps = [ir.projection_map(2, axes) for axes in ([0, 1], [1], [0])]
    check(
        module,
        b,
        linalg.contract(b, x, sums, zeros(4), maps),
        linalg.named_op(b, "conv_2d_nchw_fchw", [image, window], zeros(1, 1, 3, 3), [2, 2]),
    )


def test_a_kernel_and_its_launch():
    buffer = MemRefType((64,), F32)
    module, b, data = function(buffer)
    kernels = gpu.module(ir.Builder(module.body), "kernels")
    kernel = gpu.func(ir.Builder(kernels.body), "sum", [buffer], block_size=[16, 1, 1])
    k, (array,) = ir.Builder(kernel.body), kernel.body.arguments
    i = arith.muli(k, gpu.thread_id(k, "x"), 4)
    four = vector.load(k, array, [i], VectorType((4,), F32))
    swapped = vector.insert(k, vector.extract(k, four, [0]), four, [gpu.lane_id(k)])
    total = gpu.subgroup_reduce(k, "add", vector.reduction(k, "add", swapped), cluster_size=4)
    gpu.barrier(k)
    memref.atomic_rmw(k, "addf", gpu.all_reduce(k, "add", total), array, [i])
    gpu.return_(k)
    one, copy = arith.constant(b, 1), memref.alloc(b, buffer)
    memref.copy(b, data, copy)
    block = [arith.constant(b, 16), one, one]
    launch = gpu.launch_func(b, ir.SymbolRefAttr("kernels", ("sum",)), [one] * 3, block, [copy])
    assert gpu.block_sizes(launch) == block
    check(module, b, memref.load(b, copy, [one]))


def test_weights_and_state_are_never_copied():
    weights = np.arange(6).astype(ml_dtypes.bfloat16).reshape(2, 3)
    type_ = TensorType((2, 3), ir.BF16)
    module, b, out = function(MemRefType((2, 3), ir.BF16))
    top = ir.Builder(module.body, module.body.first)
    weight = ml_program.global_(top, "layer.0.weight", ir.resource_attr("w", type_, weights))
    state = ml_program.global_(top, "state", ir.DenseElementsAttr(type_, weights), mutable=True)
    total = arith.addf(b, ml_program.global_load(b, weight), bufferization.to_tensor(b, out))
    ml_program.global_store(b, state, total)
    bufferization.materialize_in_destination(b, ml_program.global_load(b, state), out)
    check(module, b)
    first, second = (op.attributes["value"] for op in module.clone().find_all("ml_program.global"))
    assert np.shares_memory(first.elements(ir.UNKNOWN).array(), weights)
    assert np.shares_memory(second.array(), weights)
    assert "dialect_resources" not in ir.print_op(module, resources=False)


def test_an_error_quotes_the_line_of_python(tmp_path):
    (path := tmp_path / "model.py").write_text("def forward(x, n):\n    return x + n\n")
    module, b, x, n = function(F32, I32)
    b.location = ir.python_location(str(path), 2)
    func.return_(b, [arith.addf(b, x, n)])
    with pytest.raises(
        InvalidError, match=r"model.py:2: error: 'arith.addf' .*\n    return x \+ n"
    ):
        ir.verify(module)


def test_two_weights_with_one_name_are_not_printed_as_one():
    module, b = function()
    for data in (b"\1\2", b"\3\4"):
        arith.constant(b, ir.resource_attr("w", TensorType((2,), ir.I8), data))
    with pytest.raises(InvalidError, match="two different resources are named 'w'"):
        str(module)
