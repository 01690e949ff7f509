"""Evaluates PyTorch's symbolic sizes, which are SymPy expressions, as scalars in the IR."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import sympy
import torch

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar, Size, TensorBuilder
from spirvana.ir import F64, I1, I64, INDEX, Type

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
NUMBER_TYPES: dict[type, Type] = {torch.SymInt: I64, torch.SymFloat: F64, torch.SymBool: I1}
NUMBER_TYPES |= {int: I64, float: F64, bool: I1}


def expression_of(number: Any) -> sympy.Basic:
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


def shape_env_of(examples: Sequence[Any]) -> Any:
    """PyTorch's record of the symbols in fake tensors and numbers, or None if all is static."""
    numbers = (number for example in examples for number in getattr(example, "shape", [example]))
    return next((number.node.shape_env for number in numbers if isinstance(number, SYMBOLIC)), None)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, int) and exponent > 0:
        return reduce(operator.mul, [base] * exponent)
    return base**exponent


def _rounded(name: str, value: Scalar) -> Scalar:
    return tensors.function(name, value).to(I64) if tensors.is_float(value.type) else value


def _in_64_bits(function: Callable[..., Any], *operands: Any) -> Any:
    """For operands of any sign, since an index is divided only by positive numbers."""
    return function(*(x.to(I64) if isinstance(x, Scalar) else x for x in operands))


# By the name of the expression's class. These combine any number of operands, two at a time.
_CHAINS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Max": tensors.maximum,
    "Min": tensors.minimum,
    "And": operator.and_,
    "Or": operator.or_,
    "BitwiseFn_bitwise_and": operator.and_,
    "BitwiseFn_bitwise_or": operator.or_,
    "BitwiseFn_bitwise_xor": operator.xor,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("Pow", "PowByNatural"), _power),
    **dict.fromkeys(("floor", "FloorToInt"), partial(_rounded, "floor")),
    **dict.fromkeys(("ceiling", "CeilToInt"), partial(_rounded, "ceil")),
    "TruncToInt": partial(_rounded, "trunc"),
    "RoundToInt": partial(_rounded, "roundeven"),
    "TruncToFloat": partial(tensors.function, "trunc"),
    "ModularIndexing": lambda value, divisor, modulus: value // divisor % modulus,
    "Equality": partial(tensors.compare, "eq"),
    "Unequality": partial(tensors.compare, "ne"),
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "Not": operator.invert,
    "Abs": abs,
    "Identity": lambda value: value,
}
_FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ToFloat": lambda value: value,
    "IntTrueDiv": operator.truediv,
    "FloatTrueDiv": operator.truediv,
    "FloatPow": operator.pow,
    **{
        f"OpaqueUnaryFn_{name}": partial(tensors.function, name)
        for name in ("sqrt", "exp", "log", "log2", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
}


class SymbolValues:
    """What the symbols of one graph stand for."""

    def __init__(
        self, builder: TensorBuilder, values: dict[sympy.Symbol, Any] | None = None
    ) -> None:
        self.builder = builder
        self.values = dict(values or {})
        self.names: dict[sympy.Symbol, str] = {}
        self.origins: dict[sympy.Symbol, sympy.Basic] = {}
        """In a decomposition, what each symbol is in terms of those of the user's graph."""

    def spell(self, expression: sympy.Basic) -> str:
        """With "dimension 0 of argument 1" where PyTorch says "s77"."""
        return str(
            expression.xreplace({s: sympy.Symbol(f"({name})") for s, name in self.names.items()})
        )

    def knows(self, expression: sympy.Basic) -> bool:
        return all(symbol in self.values for symbol in expression.free_symbols)

    def learn(self, number: Any, value: Any) -> None:
        """Takes the one unknown symbol of `s`, `2*s + 1` or `Eq(s, 1)` from its value."""
        expression = expression_of(number)
        unknown = [symbol for symbol in expression.free_symbols if symbol not in self.values]
        if len(unknown) != 1:
            return
        (symbol,) = unknown
        if expression == symbol:
            self.values[symbol] = value
        elif expression == sympy.Eq(symbol, 1):
            self.values[symbol] = self.builder.scalar(value, I64)
        elif isinstance(expression, sympy.Expr):
            offset, term = expression.as_independent(symbol, as_Add=True)
            factor = term / symbol
            if factor.is_Integer and factor > 0:
                self.values[symbol] = (value - self.evaluate(offset)) // int(factor)

    def size(self, number: Any) -> Size:
        return number if isinstance(number, int) else as_size(self.evaluate(expression_of(number)))

    def shape(self, example: torch.Tensor) -> list[Size]:
        return [self.size(size) for size in example.shape]

    def evaluate(self, expression: sympy.Basic) -> Any:
        """A Python number or a scalar."""
        if expression in self.values:
            return self.values[expression]
        if expression in (sympy.true, sympy.false):
            return bool(expression)
        if expression.is_number:
            return int(expression) if expression.is_Integer else float(expression)
        name = type(expression).__name__
        if name == "Piecewise":
            return self._piecewise(expression.args)
        if name not in _CHAINS and name not in _FUNCTIONS and name not in _FLOAT_FUNCTIONS:
            raise UnsupportedError(f"the size {expression} cannot be computed from the inputs")
        operands = [self.evaluate(argument) for argument in expression.args]
        if not any(isinstance(operand, Scalar) for operand in operands):
            return self.evaluate(expression.func(*operands))
        if name in _FLOAT_FUNCTIONS or any(map(_is_float, operands)):
            operands = [self.builder.scalar(operand, F64) for operand in operands]
        if name in _CHAINS:
            return reduce(_CHAINS[name], operands)
        if name in ("FloorDiv", "PythonMod") and not expression.args[1].is_nonnegative:
            return _in_64_bits(_FUNCTIONS[name], *operands)
        return (_FUNCTIONS.get(name) or _FLOAT_FUNCTIONS[name])(*operands)

    def _piecewise(self, cases: Sequence[sympy.Basic]) -> Any:
        value, condition = map(self.evaluate, cases[0].args)
        return tensors.select(condition, value, self._piecewise(cases[1:])) if cases[1:] else value


def _is_float(value: Any) -> bool:
    return tensors.is_float(value.type) if isinstance(value, Scalar) else isinstance(value, float)


def as_size(value: Any) -> Any:
    """Integer scalars as indices, in a list too."""
    if isinstance(value, list | tuple):
        return [as_size(item) for item in value]
    is_integer = isinstance(value, Scalar) and tensors.is_integer(value.type)
    return value.to(INDEX) if is_integer and value.type is not I1 else value
