"""Values, operations, blocks and regions."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from spirvana.ir.attributes import DenseArrayAttr, StringAttr
from spirvana.ir.location import UNKNOWN, InvalidIRError, Location, UnsupportedIRError
from spirvana.ir.process import deep_recursion
from spirvana.ir.registry import known_ops, lookup_op

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from spirvana.ir.attributes import Attribute
    from spirvana.ir.definition import OpDefinition
    from spirvana.ir.types import Type

A = TypeVar("A", bound="Attribute")
T = TypeVar("T", bound="Type")

_MANY_OPERANDS = 64


class Value:
    """An op's result or a block's argument. `users` is an ordered set."""

    __slots__ = ("index", "owner", "type", "users")

    def __init__(self, type_: Type, owner: Operation | Block, index: int) -> None:
        self.type = type_
        self.owner = owner
        self.index = index
        self.users: dict[Operation, None] = {}

    @property
    def op(self) -> Operation | None:
        """The op whose result this is."""
        return self.owner if isinstance(self.owner, Operation) else None

    def defined_by(self, *names: str) -> Operation | None:
        """The op whose result this is, if it has one of these names."""
        op = self.op
        return op if op and op.name in names else None

    def type_as(self, kind: type[T]) -> T:
        """The type, which the verifier has shown to be of this class."""
        assert isinstance(self.type, kind), f"{self.type} is no {kind.__name__}"
        return self.type

    def replace_all_uses_with(self, other: Value) -> None:
        for user in list(self.users):
            user.replace_operand(self, other)


class Operation:
    """One op, as MLIR's generic form shows it. Properties are among the `attributes`."""

    __slots__ = (
        "_operands",
        "_replacements",
        "attributes",
        "block",
        "location",
        "name",
        "next",
        "previous",
        "regions",
        "results",
        "successors",
    )

    def __init__(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        location: Location = UNKNOWN,
    ) -> None:
        self.name = name
        self._operands = tuple(operands)
        self._replacements: list[tuple[Value, Value]] | None = None
        self.results = [Value(type_, self, i) for i, type_ in enumerate(result_types)]
        self.attributes = {} if attributes is None else attributes
        self.regions = tuple(regions)
        self.successors = tuple(successors)
        self.location = location
        self.block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        for value in self._operands:
            value.users[self] = None
        for region in self.regions:
            region.op = self

    def __str__(self) -> str:
        from spirvana.ir.text.printer import print_op

        return print_op(self)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"

    @property
    def operands(self) -> tuple[Value, ...]:
        if self._replacements:
            self._apply_replacements(self._replacements)
        return self._operands

    @property
    def definition(self) -> OpDefinition:
        return known_ops.get(self.name) or lookup_op(self.name, self.location)

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def body(self) -> Block:
        """The entry block of the first region."""
        return self.regions[0].blocks[0]

    @property
    def parent(self) -> Operation | None:
        return self.block.op if self.block else None

    @property
    def symbol_name(self) -> str | None:
        name = self.attributes.get("sym_name")
        return name.value if isinstance(name, StringAttr) else None

    def children(self) -> list[Operation]:
        """The ops directly inside this one's regions."""
        return [op for region in self.regions for block in region.blocks for op in block.ops]

    def ancestors(self) -> Iterator[Operation]:
        """The enclosing ops, innermost first."""
        op = self.parent
        while op:
            yield op
            op = op.parent

    def attr(self, name: str, kind: type[A]) -> A:
        """An attribute that the verifier has shown to be there, or its default."""
        value = self.attributes.get(name) or self.definition.defaults.get(name)
        assert isinstance(value, kind), f"{name} of {self.name} is no {kind.__name__}"
        return value

    def ints(self, name: str) -> tuple[int, ...]:
        return self.attr(name, DenseArrayAttr).values

    def group(self, name: str) -> Sequence[Value]:
        """The operands or results that the definition calls `name`."""
        definition = self.definition
        if name not in definition.places:
            return definition.groups(self)[name]
        is_result, place = definition.places[name]
        return self.results[place] if is_result else self.operands[place]

    def operand(self, name: str) -> Value:
        """The one operand that the definition calls `name`."""
        (value,) = self.group(name)
        return value

    def invalid(self, message: str) -> InvalidIRError:
        return InvalidIRError(self.location, f"'{self.name}' {message}")

    def unsupported(self, message: str) -> UnsupportedIRError:
        return UnsupportedIRError(self.location, f"'{self.name}' {message}")

    def set_operands(self, operands: Iterable[Value]) -> None:
        for value in self.operands:
            value.users.pop(self, None)
        self._operands = tuple(operands)
        for value in self._operands:
            value.users[self] = None

    def replace_operand(self, old: Value, new: Value) -> None:
        """Replaces every use that this op makes of `old`."""
        if len(self._operands) <= _MANY_OPERANDS:
            self.set_operands([new if value is old else value for value in self._operands])
        elif self in old.users:
            # Replacing each of n operands in turn would take n² steps. So the replacements are
            # only noted, and made together when the operands are next read.
            if self._replacements is None:
                self._replacements = []
            self._replacements.append((old, new))
            del old.users[self]
            new.users[self] = None

    def _apply_replacements(self, replacements: list[tuple[Value, Value]]) -> None:
        final: dict[Value, Value] = {}
        for old, new in reversed(replacements):  # After a → b and b → c, `a` has become `c`.
            final[old] = final.get(new, new)
        self._operands = tuple(final.get(value, value) for value in self._operands)
        self._replacements = None

    def walk(self) -> Iterator[Operation]:
        """This op and all inside it, parents first. The op just yielded may be erased."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            if op.regions:
                pending.extend(reversed(op.children()))

    def find_all(self, *names: str) -> list[Operation]:
        """The ops of these names among those of `walk`. It is a snapshot, so the IR may change."""
        return [op for op in self.walk() if op.name in names]

    def detach(self) -> Operation:
        """Takes the op out of its block, so that it can be inserted elsewhere."""
        block = self.block
        if block:
            if self.previous:
                self.previous.next = self.next
            else:
                block.first = self.next
            if self.next:
                self.next.previous = self.previous
            else:
                block.last = self.previous
            self.block = self.previous = self.next = None
        return self

    def erase(self) -> None:
        """Removes the op and all inside it. Each of them is left without a `block`."""
        self.set_operands(())
        if self.regions:
            for inner in list(self.walk())[1:]:
                inner.set_operands(())
                inner.block = None
            self.regions = ()
        self.detach()

    def replace_with(self, values: Value | Sequence[Value]) -> None:
        """Makes the users of each result use one of `values`, and erases the op."""
        values = [values] if isinstance(values, Value) else values
        for result, value in zip(self.results, values, strict=True):
            result.replace_all_uses_with(value)
        self.erase()

    def clone(
        self, values: dict[Value, Value] | None = None, blocks: dict[Block, Block] | None = None
    ) -> Operation:
        """A deep copy, which shares only the attributes and so the weights.

        `values` maps the operands, and gains all that the copy defines.
        """
        if values is None:
            with deep_recursion():
                return self.clone({}, blocks)
        copy = Operation(
            self.name,
            [values.get(value, value) for value in self.operands],
            [result.type for result in self.results],
            dict(self.attributes),
            [region.clone(values, blocks) for region in self.regions],
            [blocks.get(block, block) for block in self.successors] if blocks else self.successors,
            self.location,
        )
        values.update(zip(self.results, copy.results, strict=True))
        return copy


class Block:
    """Ops in order, as a linked list, and arguments, which take the place of φ nodes."""

    __slots__ = ("arguments", "first", "last", "region", "symbols")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.arguments = [Value(type_, self, i) for i, type_ in enumerate(argument_types)]
        self.region: Region | None = None
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.symbols: dict[str, Operation] = {}  # A cache that `lookup_symbol` keeps.

    @property
    def ops(self) -> list[Operation]:
        """A snapshot, so the block may change during a loop over it."""
        ops = []
        op = self.first
        while op:
            ops.append(op)
            op = op.next
        return ops

    @property
    def op(self) -> Operation | None:
        return self.region.op if self.region else None

    @property
    def terminator(self) -> Operation:
        assert self.last, "the block is empty"
        return self.last

    def add_argument(self, type_: Type) -> Value:
        self.arguments.append(Value(type_, self, len(self.arguments)))
        return self.arguments[-1]

    def erase_argument(self, index: int) -> None:
        del self.arguments[index]
        for position, argument in enumerate(self.arguments):
            argument.index = position

    def insert(self, op: Operation, before: Operation | None = None) -> Operation:
        """Places a detached op before another, or at the end."""
        previous = before.previous if before else self.last
        op.block, op.previous, op.next = self, previous, before
        if previous:
            previous.next = op
        else:
            self.first = op
        if before:
            before.previous = op
        else:
            self.last = op
        return op


class Region:
    """The blocks inside an op. Control enters at the first."""

    __slots__ = ("blocks", "op")

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.op: Operation | None = None
        self.blocks: list[Block] = []
        for block in blocks:
            self.add(block)

    def add(self, block: Block, index: int | None = None) -> Block:
        block.region = self
        self.blocks.insert(len(self.blocks) if index is None else index, block)
        return block

    def take(self) -> Region:
        """Moves the blocks into a new region, for another op."""
        blocks, self.blocks = self.blocks, []
        return Region(blocks)

    def clone(self, values: dict[Value, Value], blocks: dict[Block, Block] | None = None) -> Region:
        blocks = {} if blocks is None else blocks
        for block in self.blocks:
            blocks[block] = Block(argument.type for argument in block.arguments)
            values.update(zip(block.arguments, blocks[block].arguments, strict=True))
        copies = [blocks[b].insert(op.clone(values, blocks)) for b in self.blocks for op in b.ops]
        if len(self.blocks) > 1:
            # A block may use what a later one defines.
            for op in (inner for copy in copies for inner in copy.walk()):
                op.set_operands([values.get(value, value) for value in op.operands])
        return Region(blocks[block] for block in self.blocks)
