"""Files, errors, the backend interface and the command line."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import spirvana
from spirvana import onnx_backend
from support.onnx_models import model, normal
from support.oracles import mlir_opt

LINEAR = "g (float[n, 40] x) => (float[n, 30] y) { p = MatMul(x, w)\n y = Relu(p) }"
WEIGHT = normal(40, 30)


def saved_with_external_data(folder, location="weights.bin"):
    proto = model(LINEAR, w=WEIGHT)
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], location, offset=8)
    proto.graph.initializer[0].ClearField("raw_data")
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").write_bytes(bytes(8) + WEIGHT.tobytes())
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def test_external_data_keep_their_names(gpu, tmp_path):
    program, x = spirvana.compile(saved_with_external_data(tmp_path), device=gpu), normal(2, 40)
    np.testing.assert_allclose(program(x=x), np.maximum(x @ WEIGHT, 0), atol=1e-5)
    assert list(program.weights) == ["w"]


@pytest.mark.parametrize("how", ["parent", "absolute", "link"])
def test_external_data_outside_the_folder_are_refused(tmp_path, how):
    outside = tmp_path / "other.bin"
    outside.write_bytes(bytes(8) + WEIGHT.tobytes())
    location = {"parent": "../other.bin", "absolute": str(outside), "link": "link.bin"}[how]
    path = saved_with_external_data(tmp_path / "model", location)
    (path.parent / "link.bin").symlink_to(outside)
    with pytest.raises(spirvana.InvalidError, match="outside the model's folder"):
        spirvana.parse(path)


def test_a_download_cache_of_links_is_one_folder(tmp_path):
    real = saved_with_external_data(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights.bin"):
        (tmp_path / "snapshot" / name).symlink_to(real.parent / name)
    assert "dense_resource<w>" in str(spirvana.parse(tmp_path / "snapshot" / "model.onnx"))


def test_damaged_files(tmp_path):
    path = saved_with_external_data(tmp_path)
    (tmp_path / "weights.bin").write_bytes(bytes(100))
    with pytest.raises(spirvana.InvalidError, match="ends before byte 4808"):
        spirvana.parse(path)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(spirvana.InvalidError, match="cannot read 'w'"):
        spirvana.parse(path)
    with pytest.raises(spirvana.InvalidError, match="has no folder"):
        spirvana.parse(onnx.load(path, load_external_data=False))
    for data in (path.read_bytes()[:40], b""):
        path.write_bytes(data)
        with pytest.raises(spirvana.InvalidError, match="ONNX model"):
            spirvana.parse(path)


def test_all_missing_ops_are_named_at_once():
    text = """g (float[2] x, bool c) => (float[2] y) {
      a = local.Unheard(x)
      b = local.Unheard(a)
      y = If(c) <then_branch = t () => (float[2] r) { r = Multinomial(b) }, else_branch = e () => (float[2] s) { s = Neg(b) }>
    }"""
    with pytest.raises(spirvana.UnsupportedError) as caught:
        spirvana.parse(model(text))
    assert str(caught.value) == (
        "<ModelProto>: error: these ops are not supported:\n"
        "  Multinomial: node 'r'\n"
        "  local.Unheard: node 'a' and 1 more"
    )


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Add(x, nowhere)", "'nowhere' is no input"),
        ("y = Add(x, k)", r"'B' is a tensor\(int64\), but must be a tensor\(float\)"),
        ("y = MatMul(x, x)", "inner sizes of a matrix product must be equal, but they are 3 and 2"),
        ("y = Softmax<axis = 2>(x)", "no axis 2 in a tensor of rank 2"),
        ("y = Relu(x, x)", "input size 2"),
        ("y = Relu<slope = 1>(x)", "Unrecognized attribute: slope"),
        ("y = Transpose<perm = [0, 0]>(x)", "no permutation"),
        ("y = Gather(x, k)", "out of bounds"),
        ("y = DepthToSpace<blocksize = 2>(x)", r"inputs \(tensor<2x3xf32>\) do not fit"),
        ("y = Reshape(x, k)", "number of elements"),
    ],
)
def test_a_malformed_node_is_named(nodes, message):
    with pytest.raises(spirvana.InvalidError, match=rf"node 'y' \(\w+\): error: .*{message}"):
        spirvana.parse(model(f"g (float[2, 3] x) => (float[] y) {{ {nodes} }}", k=[5]))


def test_a_function_that_calls_itself_is_refused():
    text = """g (float[1] x) => (float[1] y) { y = local.F(x) }
    <domain: "local", opset_import: ["local": 1]> F (x) => (y) { y = local.F(x) }"""
    with pytest.raises(spirvana.InvalidError, match="calls itself"):
        spirvana.parse(model(text))


def test_an_index_out_of_bounds_names_its_node(gpu):
    proto = model("g (float[3] x, int64[1] i) => (float[1] y) { [pick] y = Gather(x, i) }")
    with pytest.raises(spirvana.ExecutionError, match=r"out of bounds at .*node 'pick'"):
        spirvana.compile(proto, device=gpu)(normal(3), np.array([3]))


def test_importing_takes_linear_time():
    def seconds(count):
        nodes = "\n".join(
            f"s{i} = Shape(x{i})\n r{i} = Reshape(x{i}, s{i})\n x{i + 1} = Add(r{i}, x0)"
            for i in range(count)
        )
        proto, start = (
            model(f"g (float[n] x0) => (float[n] x{count}) {{ {nodes} }}"),
            time.process_time(),
        )
        spirvana.parse(proto)
        return time.process_time() - start

    seconds(10)
    assert seconds(1600) < 8 * 2.5 * seconds(200)


def test_the_imported_module_is_mlir():
    mlir_opt(str(spirvana.parse(model(LINEAR, w=WEIGHT))))


def test_the_backend_interface(gpu):
    x = normal(2, 40)
    prepared = onnx_backend.prepare(model(LINEAR, w=WEIGHT), gpu)
    np.testing.assert_array_equal(prepared.run({"x": x})["y"], prepared.run([x])[0])
    (negated,) = onnx_backend.run_node(onnx.helper.make_node("Neg", ["a"], ["b"]), [x], gpu)
    np.testing.assert_array_equal(negated, -x)
    assert onnx_backend.supports_device("CPU")


def test_the_backend_demotes_f64_on_request():
    doubles = model("g (double[2] x) => (double[2] y) { y = Add(x, x) }")
    (y,) = onnx_backend.prepare(doubles, "sim", demote_f64=True).run(np.full(2, 0.1))
    assert y.tolist() == [float(np.float32(0.2))] * 2


def test_the_command_line_runs_a_model_without_pytorch(tmp_path):
    onnx.save(
        model("g (float[6] x, int64[2] s) => (float[] y) { y = Reshape(x, s) }"),
        tmp_path / "m.onnx",
    )
    np.savez(tmp_path / "in.npz", s=np.array([3, 2]), x=np.arange(6, dtype=np.float32))
    script = "import sys; sys.modules['torch'] = None; from spirvana.cli import run_process; run_process()"
    arguments = ["run", "m.onnx", "--input", "in.npz", "-o", "out.npy", "--device", "sim"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "out.npy").tolist() == [[0, 1], [2, 3], [4, 5]]


def test_the_list_of_missing_ops_is_current():
    root = Path(__file__).parents[3]
    if f"onnx {onnx.__version__}." not in (root / "docs" / "missing-ops.md").read_text():
        pytest.skip("the list was made with another release of onnx, which has other ops")
    subprocess.run([sys.executable, root / "tools" / "list_missing_ops.py", "--check"], check=True)
