"""Creates ops at an insertion point."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from spirvana.ir.attributes import Attribute, i32_array
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.definition import SEGMENT_SIZES
from spirvana.ir.location import UNKNOWN, Location
from spirvana.ir.registry import lookup_op

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from spirvana.ir.types import Type


class Builder:
    """Inserts into `block`, before `before` or at the end.

    `create` and `value` make any op by its name. Each dialect has typed functions on top of them:
    `arith.addi(builder, a, b)`.
    """

    def __init__(
        self, block: Block, before: Operation | None = None, location: Location = UNKNOWN
    ) -> None:
        self.block = block
        self.before = before
        self.location = location

    @staticmethod
    def ahead_of(op: Operation) -> Builder:
        assert op.block, "the op is in no block"
        return Builder(op.block, op, op.location)

    @staticmethod
    def after(op: Operation) -> Builder:
        assert op.block, "the op is in no block"
        return Builder(op.block, op.next, op.location)

    def insert(self, op: Operation) -> Operation:
        return self.block.insert(op, self.before)

    def create(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
    ) -> Operation:
        op = Operation(name, operands, result_types, attributes, regions, successors, self.location)
        return self.insert(op)

    def create_segmented(
        self,
        name: str,
        groups: Sequence[Sequence[Value]],
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
    ) -> Operation:
        """For an op with `operandSegmentSizes`: one sequence of operands for each group."""
        attributes = {**(attributes or {}), SEGMENT_SIZES: i32_array(map(len, groups))}
        operands = [value for group in groups for value in group]
        return self.create(name, operands, result_types, attributes, regions, successors)

    def create_by_group(
        self,
        name: str,
        groups: Mapping[str, Sequence[Value]],
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
    ) -> Operation:
        """As `create_segmented`, with the groups by their names. Those left out are empty."""
        ordered = [groups.get(group.name, ()) for group in lookup_op(name).operands]
        return self.create_segmented(name, ordered, result_types, attributes, regions)

    def value(
        self, name: str, operands: Iterable[Value], type_: Type, /, **attributes: Attribute
    ) -> Value:
        """Creates an op with one result, and returns that."""
        op = Operation(name, operands, (type_,), attributes, (), (), self.location)
        return self.insert(op).results[0]

    def insert_copy_of(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Copies all of a block but its terminator. Returns the copies of what that takes."""
        values = dict(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.insert(op.clone(values))
        return [values.get(value, value) for value in block.terminator.operands]

    def region(
        self,
        argument_types: Iterable[Type],
        terminator: str,
        body: Callable[..., Sequence[Value] | None],
    ) -> Region:
        """A region of one block, which `body` fills by means of this builder.

        `body` gets the block's arguments, and returns the operands of the terminator.
        """
        with self.inside(Block(argument_types)) as block:
            self.create(terminator, body(*block.arguments) or ())
        return Region([block])

    @contextmanager
    def inside(self, block: Block, before: Operation | None = None) -> Iterator[Block]:
        """Moves the insertion point for the length of a `with`."""
        saved = self.block, self.before
        self.block, self.before = block, before
        try:
            yield block
        finally:
            self.block, self.before = saved
