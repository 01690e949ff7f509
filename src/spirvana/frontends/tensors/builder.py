"""The function that a front end builds: its arguments, weights, state and results."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spirvana import ir
from spirvana.dialects.common import built_in
from spirvana.errors import InvalidError
from spirvana.frontends.tensors.elements import element_of, signless
from spirvana.frontends.tensors.scalars import Operand, Scalar, Size
from spirvana.ir import DYNAMIC, I1, INDEX, Block, Operation, Region, Type

Shape: TypeAlias = Sequence[Size]

_MOST_INLINE_BYTES = 1024
"""A larger constant becomes a resource, which nothing copies or hashes."""
_MOST_SPLAT_BYTES = 2**20
"""Up to this size a constant is searched for being one number throughout."""
_MAY_HAVE_EFFECTS = ("scf.if", "scf.while", "scf.for", "func.call")


class Tensor:
    """A tensor value, with a `Size` for each dimension and the sign of its elements."""

    __slots__ = ("builder", "element", "shape", "value")

    def __init__(
        self, builder: TensorBuilder, value: ir.Value, shape: Shape, element: Type
    ) -> None:
        self.builder = builder
        self.value = value
        self.shape = tuple(shape)
        self.element = element

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return count(self.shape)

    def __getitem__(self, indices: Size | Sequence[Size]) -> Scalar:
        """One element. Nothing checks the indices: see `checked_index`."""
        listed = [indices] if isinstance(indices, int | Scalar) else indices
        assert len(listed) == self.rank, f"{self} needs {self.rank} indices"
        operands = [self.value, *(self.builder.scalar(i, INDEX).value for i in listed)]
        value = self.builder.pure("tensor.extract", operands, signless(self.element))
        return self.builder.wrap_scalar(value, self.element)

    def __repr__(self) -> str:
        return str(ir.TensorType(static_shape(self.shape), self.element))


class StateGlobal(NamedTuple):
    """A tensor that lasts between calls. See `TensorBuilder.load` and `store`."""

    name: str
    shape: tuple[int, ...]
    element: Type


def count(shape: Shape) -> Size:
    """The number of elements."""
    total: Size = 1
    for size in shape:
        total = total * size
    return total


def static_shape(shape: Shape) -> tuple[int, ...]:
    return tuple([size if isinstance(size, int) else DYNAMIC for size in shape])


def dynamic_sizes(shape: Shape) -> list[ir.Value]:
    return [size.value for size in shape if isinstance(size, Scalar)]


def tensor_type(shape: Shape, element: Type) -> ir.TensorType:
    return ir.TensorType(static_shape(shape), signless(element))


class TensorBuilder:
    """Builds a module with one function. Ops get the `location` that is set when they are made.

    builder = TensorBuilder()
    x = builder.argument([None, 4], F32)
    bias = builder.weight("layer.bias", np.ones(4, np.float32))
    module = builder.finish([elementwise(lambda a, b: maximum(a + b, 0), x, bias)])
    """

    def __init__(self, name: str = "main", location: ir.Location = ir.UNKNOWN) -> None:
        self._entry = Block()
        self.ops = ir.Builder(self._entry, location=location)
        """For ops that have no function here."""
        self.module = Operation("builtin.module", regions=[Region([Block()])], location=location)
        self.is_in_body = False
        """Whether the ops being made run once for each element of a tensor."""
        self._name = name
        self._argument_attributes: list[ir.Attribute] = []
        self._destinations: dict[Tensor, ir.Value] = {}
        self._globals: dict[str, Operation] = {}
        self._built_in: dict[str, ir.DenseElementsAttr] = {}
        self._constants: dict[ir.Attribute, ir.Value] = {}
        self._scalars: dict[tuple[ir.Value, Type], Scalar] = {}
        self.known: dict[Hashable, Any] = {}
        """What has been computed at a place that dominates the insertion point."""

    @property
    def location(self) -> ir.Location:
        return self.ops.location

    @location.setter
    def location(self, location: ir.Location) -> None:
        self.ops.location = location

    def argument(
        self,
        shape: Sequence[int | None],
        element: Type,
        *,
        is_updated: bool = False,
        attributes: Mapping[str, ir.Attribute] = {},
    ) -> Tensor:
        """The next argument. None is a dynamic size. See `update` for `is_updated`."""
        sizes = tuple(DYNAMIC if size is None else size for size in shape)
        type_ = ir.TensorType(sizes, signless(element))
        self._argument_attributes.append(ir.dictionary_attr(attributes))
        if not is_updated:
            return self.wrap(self._entry.add_argument(type_), element)
        memref = self._entry.add_argument(ir.MemRefType(sizes, type_.element))
        value = self.ops.value("bufferization.to_tensor", [memref], type_, restrict=ir.UNIT)
        tensor = self.wrap(value, element)
        self._destinations[tensor] = memref
        return tensor

    def scalar_argument(self, element: Type, attributes: Mapping[str, ir.Attribute] = {}) -> Scalar:
        self._argument_attributes.append(ir.dictionary_attr(attributes))
        return self.wrap_scalar(self._entry.add_argument(signless(element)), element)

    def update(self, argument: Tensor, contents: Tensor) -> None:
        """Writes into the caller's array, for an argument that `is_updated`."""
        operands = [contents.value, self._destinations[argument]]
        self.ops.create(
            "bufferization.materialize_in_destination",
            operands,
            (),
            {"restrict": ir.UNIT, "writable": ir.UNIT},
        )

    def weight(self, name: str, array: NDArray[Any]) -> Tensor:
        """A named constant. A contiguous array is not copied, so it must not change."""
        state = self._define_global(name, array, {})
        return self._load("ml_program.global_load_const", state)

    def parameter(self, name: str, array: NDArray[Any]) -> Tensor:
        """A `weight` that users swap by this name. If the name is taken, they are refused."""
        if name in self._globals or name == self._name:
            self.build_in(name, array)
        return self.weight(name, array)

    def build_in(self, name: str, array: NDArray[Any]) -> None:
        """Notes that the function is right only for this value of a weight."""
        type_ = tensor_type(array.shape, element_of(array.dtype))
        self._built_in.setdefault(name, ir.DenseElementsAttr(type_, array.tobytes()))

    def state(self, name: str, initial: NDArray[Any]) -> StateGlobal:
        """Resetting the program reads `initial` again, so it is copied unless it is all zeros."""
        flags: dict[str, ir.Attribute] = {"is_mutable": ir.UNIT}
        if initial.size and not np.ascontiguousarray(initial).view(np.uint8).any():
            type_ = tensor_type(initial.shape, element_of(initial.dtype))
            flags["value"] = ir.DenseElementsAttr(type_, bytes(initial.itemsize))
            return self._define_global(name, initial, flags)
        return self._define_global(name, initial.copy(), flags)

    def load(self, state: StateGlobal) -> Tensor:
        return self._load("ml_program.global_load", state)

    def store(self, state: StateGlobal, contents: Tensor) -> None:
        attributes: dict[str, ir.Attribute] = {"global": ir.SymbolRefAttr(state.name)}
        self.ops.create("ml_program.global_store", [contents.value], (), attributes)

    def constant(self, array: NDArray[Any]) -> Tensor:
        """A constant without a name. The scheduler can see the elements of a small one."""
        data = array.tobytes() if array.nbytes <= _MOST_SPLAT_BYTES else b""
        is_splat = bool(data) and data == data[: array.itemsize] * array.size
        if array.nbytes > _MOST_INLINE_BYTES and not is_splat:
            return self.weight("constant", array)
        element = element_of(array.dtype)
        type_ = tensor_type(array.shape, element)
        contents = ir.DenseElementsAttr(type_, data)
        return Tensor(
            self, self.pure("arith.constant", (), type_, value=contents), array.shape, element
        )

    def _define_global(
        self, name: str, array: NDArray[Any], flags: dict[str, ir.Attribute]
    ) -> StateGlobal:
        if name in self._globals or name == self._name:
            return self._define_global(f"{name}_{len(self._globals)}", array, flags)
        element = element_of(array.dtype)
        type_ = tensor_type(array.shape, element)
        attributes = {
            "sym_name": ir.StringAttr(name),
            "sym_visibility": ir.StringAttr("private"),
            "type": ir.TypeAttr(type_),
            "value": ir.resource_attr(name, type_, np.require(array, requirements="C")),
            **flags,
        }
        self._globals[name] = Operation(
            "ml_program.global", (), (), attributes, location=self.location
        )
        return StateGlobal(name, array.shape, element)

    def _load(self, op_name: str, state: StateGlobal) -> Tensor:
        symbol = {"global": ir.SymbolRefAttr(state.name)}
        value = self.ops.value(op_name, (), tensor_type(state.shape, state.element), **symbol)
        return Tensor(self, value, state.shape, state.element)

    def finish(self, results: Sequence[Tensor | Scalar]) -> Operation:
        """The `builtin.module`, without the ops and weights that no result needs."""
        values = [self._returned(result) for result in results]
        self.ops.create("func.return", values)
        for op in reversed(self._entry.ops):
            is_unused = op.results and not any(result.users for result in op.results)
            if is_unused and op.name not in _MAY_HAVE_EFFECTS:
                op.erase()
        inputs = tuple(argument.type for argument in self._entry.arguments)
        attributes: dict[str, ir.Attribute] = {
            "sym_name": ir.StringAttr(self._name),
            "function_type": ir.TypeAttr(ir.FunctionType(inputs, tuple(v.type for v in values))),
        }
        if any(each is not ir.dictionary_attr({}) for each in self._argument_attributes):
            attributes["arg_attrs"] = ir.ArrayAttr(tuple(self._argument_attributes))
        body = [Region([self._entry])]
        function = Operation("func.func", (), (), attributes, body, (), self.module.location)
        used = {op.attributes.get("global") for op in function.walk()}
        for name, global_ in self._globals.items():
            if ir.SymbolRefAttr(name) in used:
                self.module.body.insert(global_)
        self.module.body.insert(function)
        built_in.note(self.module, self._built_in)
        return self.module

    def _returned(self, result: Tensor | Scalar) -> ir.Value:
        """The caller gets unsigned integers as such."""
        if isinstance(result, Scalar) or signless(result.element) is result.element:
            return result.value
        type_ = ir.with_element(result.value.type, result.element)
        return self.ops.value("tensor.bitcast", [result.value], type_)

    def scalar(self, number: Operand, element: Type) -> Scalar:
        """A constant, or a scalar converted to `element`."""
        if isinstance(number, Scalar):
            return number.to(element)
        type_, name = signless(element), "arith.constant"
        attribute: ir.Attribute
        if isinstance(element, ir.ComplexType):
            parts = (ir.scalar_attr(part, element.element) for part in (number.real, number.imag))
            attribute, name = ir.ArrayAttr(tuple(parts)), "complex.constant"
        else:
            attribute = ir.scalar_attr(bool(number) if element is I1 else number.real, type_)
        if attribute not in self._constants:
            op = Operation(name, (), [type_], {"value": attribute}, location=self.location)
            self._constants[attribute] = self._entry.insert(op, self._entry.first).result
        return self.wrap_scalar(self._constants[attribute], element)

    def require(self, condition: Scalar | bool, message: str) -> None:
        """Fails now if the condition is known to be false, and else when the program runs."""
        if isinstance(condition, bool):
            if not condition:
                raise InvalidError(message)
        elif ("cf.assert", condition) not in self.known:
            self.known["cf.assert", condition] = True
            self.ops.create("cf.assert", [condition.value], (), {"msg": ir.StringAttr(message)})

    def same_size(self, first: Size, second: Size, message: str = "sizes must be equal") -> Size:
        """Requires two sizes to be equal, and returns the more static one."""
        if isinstance(first, int) and isinstance(second, int):
            self.require(first == second, f"{message}, but they are {first} and {second}")
        elif first is not second:
            self.require(self.scalar(first, INDEX).eq(second), message)
        return second if isinstance(second, int) else first

    def pure(
        self, name: str, operands: Sequence[ir.Value], type_: Type, /, **attributes: ir.Attribute
    ) -> ir.Value:
        """The result of an op without effects or regions, which is made only once."""
        key = (name, type_, *operands, *attributes.items())
        value: ir.Value | None = self.known.get(key)
        if value is None:
            value = self.known[key] = self.ops.value(name, operands, type_, **attributes)
        return value

    def scalar_op(
        self, name: str, operands: Sequence[Scalar], element: Type, /, **attributes: ir.Attribute
    ) -> Scalar:
        values = [operand.value for operand in operands]
        return self.wrap_scalar(self.pure(name, values, signless(element), **attributes), element)

    def wrap_scalar(self, value: ir.Value, element: Type | None = None) -> Scalar:
        key = value, element or value.type
        if key not in self._scalars:
            self._scalars[key] = Scalar(self, *key)
        return self._scalars[key]

    def wrap(self, value: ir.Value, element: Type | None = None) -> Tensor:
        """The tensor of an IR value, whose dynamic sizes are asked of it."""
        type_ = value.type_as(ir.TensorType)

        def dimension(axis: int) -> Scalar:
            operands = [value, self.scalar(axis, INDEX).value]
            return self.wrap_scalar(self.pure("tensor.dim", operands, INDEX))

        shape = [dimension(axis) if n == DYNAMIC else n for axis, n in enumerate(type_.shape)]
        return Tensor(self, value, shape, element or type_.element)

    @contextmanager
    def inside(self, block: Block, *, is_body: bool = False) -> Iterator[None]:
        """Builds into the block of a region. A body runs for each element of a tensor."""
        was_in_body, outer_count = self.is_in_body, len(self.known)
        self.is_in_body |= is_body
        try:
            with self.ops.inside(block):
                yield
        finally:
            self.is_in_body = was_in_body
            while len(self.known) > outer_count:
                self.known.popitem()
