"""Emits SPIR-V's structured control flow: selections and loops, whose results are block arguments.

SPIR-V wants each branch to name the block where its paths meet again. The `spirv` dialect says that
with an op whose region holds the construct's blocks, the merge block last.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum
from spirvana.ir import (
    Attribute,
    Block,
    Region,
    Value,
    VectorType,
    dense_attr,
    i32_array,
    integer_attr,
)
from spirvana.lowering.emitter import Attributes, OpEmitter

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    Arm = Callable[[], Sequence[Value] | None]


class StructuredEmitter(OpEmitter):
    """Each construct takes functions that emit what is inside it."""

    def branch(self, target: Block, values: Iterable[Value] = ()) -> None:
        self.emit_effect("spirv.Branch", values, (), None, (), (target,))

    def branch_if(self, condition: Value, then: Block, otherwise: Block) -> None:
        attrs: Attributes = {"operandSegmentSizes": i32_array((1, 0, 0))}
        self.emit_effect("spirv.BranchConditional", (condition,), (), attrs, (), (then, otherwise))

    def _construct(
        self, name: str, control: Attributes, blocks: list[Block], results: Sequence[Value]
    ) -> list[Value]:
        with self.inside(blocks[-1]):
            self.emit_void("spirv.mlir.merge", results)
        types = [result.type for result in results]
        return self.emit_effect(name, (), types, control, [Region(blocks)]).results

    def _selection(self, header: Block, arms: dict[Block, Arm], merge: Block) -> list[Value]:
        location = self.location
        for block, arm in arms.items():
            with self.inside(block):
                values = arm() or ()
                self.location = location
                if block.last and block.last.name == "spirv.Return":
                    continue
                if not merge.arguments:  # The first arm that arrives settles the types.
                    for value in values:
                        merge.add_argument(value.type)
                self.branch(merge, values)
        control: Attributes = {"selection_control": enum("SelectionControl", "None")}
        blocks = [header, *arms, merge]
        return self._construct("spirv.mlir.selection", control, blocks, merge.arguments)

    def if_(self, condition: Value, then: Arm, otherwise: Arm | None = None) -> list[Value]:
        """Each arm emits its ops and returns what it yields. With one value:

        %r = spirv.mlir.selection -> f32 {
          spirv.BranchConditional %condition, ^then, ^else
        ^then:
          spirv.Branch ^merge(%a : f32)
        ^else:
          spirv.Branch ^merge(%b : f32)
        ^merge(%chosen: f32):                  // OpPhi
          spirv.mlir.merge %chosen : f32
        }
        """
        header, then_block, else_block, merge = Block(), Block(), Block(), Block()
        with self.inside(header):
            self.branch_if(condition, then_block, else_block if otherwise else merge)
        arms = {then_block: then, else_block: otherwise} if otherwise else {then_block: then}
        return self._selection(header, arms, merge)

    def switch(self, selector: Value, cases: dict[int, Arm], default: Arm) -> list[Value]:
        if not cases:
            return list(default() or ())
        header = Block()
        arms = {Block(): arm for arm in (default, *cases.values())}
        numbers = [integer_attr(case, selector.type) for case in cases]
        attrs: Attributes = {
            "literals": dense_attr(VectorType((len(cases),), selector.type), numbers),
            "case_operand_segments": i32_array([0] * len(cases)),
            "operandSegmentSizes": i32_array((1, 0, 0)),
        }
        with self.inside(header):
            self.emit_effect("spirv.Switch", (selector,), (), attrs, (), arms)
        return self._selection(header, arms, Block())

    def loop(
        self,
        inits: Sequence[Value],
        before: Callable[[list[Value]], tuple[Value, Sequence[Value]]],
        after: Callable[[list[Value]], Sequence[Value]],
        control: Attribute | None = None,
    ) -> list[Value]:
        """As `scf.while`: `before` gives the condition, and the values for `after` or the exit.

        `after` gives the values for the next trip. `scf.for %i = %a to %b step %c` becomes:

            %r = spirv.mlir.loop -> i32 {
              spirv.Branch ^header(%a : i32)
            ^header(%i: i32):                      // OpPhi and OpLoopMerge
              spirv.Branch ^test
            ^test:                                 // What `before` emits
              %more = spirv.SLessThan %i, %b : i32
              spirv.BranchConditional %more, ^body, ^merge
            ^body:                                 // What `after` emits
              %next = spirv.IAdd %i, %c : i32
              spirv.Branch ^latch
            ^latch:                                // SPIR-V's continue target
              spirv.Branch ^header(%next : i32)
            ^merge:
              spirv.mlir.merge %i : i32
            }

        The test and the body have blocks of their own because they may hold further constructs,
        which SPIR-V does not allow in a header.
        """
        location = self.location
        header = Block(value.type for value in inits)
        entry, test, body, latch, merge = (Block() for _ in range(5))
        with self.inside(test):
            condition, forwarded = before(list(header.arguments))
            self.branch_if(condition, body, merge)
        with self.inside(body):
            following = after(list(forwarded))
            self.location = location
            self.branch(latch)
        with self.inside(entry):
            self.branch(header, inits)
        with self.inside(header):
            self.branch(test)
        with self.inside(latch):
            self.branch(header, following)
        attrs = {"loop_control": control or enum("LoopControl", "None")}
        blocks = [entry, header, test, body, latch, merge]
        return self._construct("spirv.mlir.loop", attrs, blocks, forwarded)

    def while_(
        self,
        inits: Sequence[Value],
        condition: Callable[[list[Value]], Value],
        body: Callable[[list[Value]], Sequence[Value]],
    ) -> list[Value]:
        return self.loop(inits, lambda values: (condition(values), values), body)

    def for_(
        self,
        start: Value,
        stop: Value,
        step: Value,
        inits: Sequence[Value],
        body: Callable[[Value, list[Value]], Sequence[Value] | None],
    ) -> list[Value]:
        def iterate(values: list[Value]) -> list[Value]:
            following = body(values[0], values[1:]) or ()
            return [self.emit("spirv.IAdd", (values[0], step), step.type), *following]

        def is_unfinished(values: list[Value]) -> Value:
            return self.test("spirv.SLessThan", values[0], stop)

        _, *results = self.while_([start, *inits], is_unfinished, iterate)
        return results
