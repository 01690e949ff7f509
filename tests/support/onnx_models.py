"""Small ONNX models from text, and onnxruntime as the judge of their results."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import spirvana


def model(text, version=21, **weights):
    """`text` is a graph in ONNX's text syntax. The keywords become its initializers."""
    header = f'<ir_version: 10, opset_import: ["": {version}, "com.microsoft": 1, "local": 1]>'
    parsed = onnx.parser.parse_model(f"{header}\n{text}")
    for name, array in weights.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return parsed


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def reference(proto, *inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def check(proto, device, *calls, tolerance=1e-5):
    """One program takes all the calls, each of which is a tuple of inputs."""
    program = spirvana.compile(proto, device=device)
    for inputs in calls:
        results, expected = program(*map(np.asarray, inputs)), reference(proto, *inputs)
        for found, wanted in zip(results if expected[1:] else [results], expected, strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            margin = tolerance if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(found, wanted, rtol=margin, atol=margin)
    return program
