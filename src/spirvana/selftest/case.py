"""One program of the self-test, with its inputs and the results that NumPy gives."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvana import ir
from spirvana.compiler.api import compile
from spirvana.frontends.tensors import TensorBuilder, element_of
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program


class Expectation(NamedTuple):
    """One result, twice: as a function of the builder's tensors, and of NumPy's arrays.

    An element is right within `relative` of its own size, plus `absolute`.
    """

    label: str
    build: Callable[..., Any]
    reference: Callable[..., Any]
    relative: float = 0
    absolute: float = 0
    signs_zero: bool = False
    """Whether -0 and +0 are told apart."""


class Case(NamedTuple):
    name: str
    inputs: Sequence[NDArray[Any]]
    results: Sequence[Expectation]

    def module(self) -> ir.Operation:
        builder = TensorBuilder()
        arguments = [builder.argument(each.shape, element_of(each.dtype)) for each in self.inputs]
        return builder.finish([result.build(*arguments) for result in self.results])

    def compile(self, device: Device) -> Program:
        return compile(self.module(), device=device)

    def faults(self, program: Program) -> Iterator[str]:
        """Runs the program, and describes each result that is wrong."""
        outputs = program(*self.inputs)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        for result, actual in zip(self.results, outputs, strict=True):
            with np.errstate(all="ignore"):
                expected = np.asarray(result.reference(*self.inputs))
                # The IR's integers have no sign, so unsigned results come back as signed ones.
                actual = actual.view(expected.dtype) if expected.dtype.kind == "u" else actual
                wrong = np.argwhere(~_is_right(result, actual, expected))
            if len(wrong):
                place = tuple(wrong[0].tolist())
                operands = [str(each[place]) for each in self.inputs if each.shape == actual.shape]
                source = f" of {', '.join(operands)}" if len(operands) == len(self.inputs) else ""
                yield (
                    f"{result.label}{source} is {actual[place]}, not {expected[place]} "
                    f"(at {list(place)}; {len(wrong)} of {actual.size} elements are wrong)"
                )


def _is_right(
    result: Expectation, actual: NDArray[Any], expected: NDArray[Any]
) -> NDArray[np.bool_]:
    if actual.dtype.kind in "biu":
        return np.asarray(actual == expected)
    # Rounding the exact value makes it infinite where the result's type overflows.
    rounded = expected.astype(actual.dtype).astype(np.float64)
    actual = actual.astype(np.float64)
    right = np.isclose(actual, rounded, result.relative, result.absolute, equal_nan=True)
    if result.signs_zero:
        right &= (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    return np.asarray(right)
