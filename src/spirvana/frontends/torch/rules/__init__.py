"""A rule builds the IR of one op. `lookup` merges the modules' tables.

A rule takes an `OpCall` and then the arguments of the op's schema, with tensors as `Tensor`s and
symbolic numbers as `Scalar`s:

    @rule("aten.flip")
    def _flip(call: OpCall, x: Tensor, dims: list[int]) -> Tensor:
        return tensors.flip(x, axes_of(x, dims))

The reader converts the result to the dtype that PyTorch expects, and adds or drops dimensions of
size 1. A rule that raises `UnsupportedError` leaves the op to its decomposition.
"""
