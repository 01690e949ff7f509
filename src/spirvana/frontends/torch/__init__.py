"""The PyTorch front end: graphs of ATen ops become `linalg` and `tensor` IR.

`reader` walks a graph. An op is built by its rule in `rules`, or else is traced through a
decomposition into simpler ops. `importer` adds the signature of an exported program.
"""

from spirvana.frontends.torch.bodies import register_op_body

__all__ = ["register_op_body"]
