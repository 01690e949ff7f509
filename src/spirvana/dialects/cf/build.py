"""Typed builders for `cf`."""

from collections.abc import Sequence

from spirvana.ir import Block, Builder, Operation, StringAttr, Value


def assert_(builder: Builder, condition: Value, message: str) -> Operation:
    return builder.create("cf.assert", [condition], (), {"msg": StringAttr(message)})


def br(builder: Builder, block: Block, arguments: Sequence[Value] = ()) -> Operation:
    return builder.create("cf.br", arguments, successors=[block])


def cond_br(
    builder: Builder,
    condition: Value,
    if_true: Block,
    if_false: Block,
    true_arguments: Sequence[Value] = (),
    false_arguments: Sequence[Value] = (),
) -> Operation:
    groups = [[condition], true_arguments, false_arguments]
    return builder.create_segmented("cf.cond_br", groups, successors=[if_true, if_false])
