"""ONNX's standard backend interface. Use this module itself as the backend:

import spirvana.onnx_backend as backend

outputs = backend.prepare(model).run({"x": x})
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from spirvana.compiler.api import compile
from spirvana.errors import InvalidError
from spirvana.frontends.onnx.files import dtype_of, read_model

__all__ = [
    "SpirvanaBackend",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

_AS_BYTES = {"int2": np.int8, "int4": np.int8, "uint2": np.uint8, "uint4": np.uint8}


class BackendRep(base.BackendRep):  # type: ignore[misc]
    """A compiled model."""

    def __init__(self, model: onnx.ModelProto | str, **options: Any) -> None:
        self.program = compile(model, **options)
        graph = (model if isinstance(model, onnx.ModelProto) else read_model(str(model))).graph
        weights = {each.name for each in graph.initializer}
        weights |= {each.values.name for each in graph.sparse_initializer}
        self._inputs = [each.name for each in graph.input if each.name not in weights]
        self._outputs = [(each.name, each.type.tensor_type.elem_type) for each in graph.output]

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes a list, a dictionary or a lone array. The result takes positions and names."""
        if isinstance(inputs, Mapping):
            if inputs.keys() != {*self._inputs}:
                raise InvalidError(f"the model takes {self._inputs}, but got {list(inputs)}")
            inputs = [inputs[name] for name in self._inputs]
        arrays = map(np.asarray, inputs if isinstance(inputs, list | tuple) else [inputs])
        returned = self.program(*(np.asarray(x, _AS_BYTES.get(x.dtype.name)) for x in arrays))
        results = returned if len(self._outputs) > 1 else [returned]
        typed = [
            np.asarray(result, dtype_of(code) if code else None)
            for result, (_, code) in zip(results, self._outputs, strict=True)
        ]
        names = [name for name, _ in self._outputs]
        outputs: tuple[Any, ...] = base.namedtupledict("Outputs", names)(*typed)
        return outputs


class SpirvanaBackend(base.Backend):  # type: ignore[misc]
    """ONNX's devices are "CPU" and "CUDA". Its tools ask for "CPU", which here is our default.

    Any other name selects a device as `spirvana.device` does.
    """

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | str, device: str = "CPU", **options: Any
    ) -> BackendRep:
        known = ("target", "tune", "demote_f64")
        chosen = {name: options[name] for name in known if name in options}
        return BackendRep(model, device=None if device == "CPU" else device, **chosen)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return not device.startswith("CUDA")

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        helper = onnx.helper
        arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        newest = 1 if node.domain else onnx.defs.onnx_opset_version()
        operator_set = helper.make_opsetid(node.domain, options.get("opset_version", newest))
        graph = helper.make_graph([node], node.op_type, declared, outputs)
        model = helper.make_model(graph, opset_imports=[operator_set])
        return cls.prepare(model, device, **options).run(arrays)


is_compatible = SpirvanaBackend.is_compatible
prepare = SpirvanaBackend.prepare
run_model = SpirvanaBackend.run_model
run_node = SpirvanaBackend.run_node
supports_device = SpirvanaBackend.supports_device
