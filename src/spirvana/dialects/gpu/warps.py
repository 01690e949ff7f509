"""`gpu.warp_execute_on_lane_0`, which bridges code for one invocation and code for a whole warp."""

import math

from spirvana import ir
from spirvana.dialects.common import checks, syntax
from spirvana.ir import INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import I64_ATTR
from spirvana.ir.constraints import ANY
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.syntax import Directive

part = Dialect("gpu")


def distribution(whole: ir.Type, share: ir.Type) -> tuple[int, ...] | None:
    """Among how many lanes each dimension of `whole` is divided, if `share` is such a part."""
    if not (isinstance(whole, ir.VectorType) and isinstance(share, ir.VectorType)):
        return None
    if whole.element is not share.element or whole.rank != share.rank:
        return None
    pairs = list(zip(whole.shape, share.shape, strict=True))
    return None if any(size % part for size, part in pairs) else tuple(a // b for a, b in pairs)


def _verify(op: Operation) -> None:
    arguments, yielded = op.body.arguments, op.body.terminator.operands
    checks.check_count(op, "region arguments", len(arguments), len(op.group("args")))
    checks.check_count(op, "yielded values", len(yielded), len(op.results))
    lanes = op.attr("warp_size", ir.IntegerAttr).value
    if lanes < 1:
        raise op.invalid(f"needs a positive warp size, not {lanes}")
    for whole, share in zip((*arguments, *yielded), (*op.group("args"), *op.results), strict=True):
        counts = distribution(whole.type, share.type)
        if whole.type is not share.type and (counts is None or math.prod(counts) != lanes):
            raise op.invalid(f"cannot give each of {lanes} lanes a {share.type} of a {whole.type}")


def _parse_results(parser: Parser, state: OpState) -> None:
    state.types["results"] = syntax.parse_arrow(parser)


part.op(
    "warp_execute_on_lane_0",
    operands={"laneid": INDEX, "args*": ANY},
    results={"results*": ANY},
    attributes={"warp_size": I64_ATTR},
    regions="warpRegion",
    traits=[Trait.RECURSIVE],
    terminator="gpu.yield",
    syntax="({laneid})[{warp_size}]{? args({args:typed})}{arrow} {warpRegion}{attrs}",
    directives={"arrow": Directive(_parse_results, lambda _, op: syntax.show_arrow(op))},
    verify=_verify,
)
