"""Compiles a program again, with 64-bit indices, once a dynamic size reaches 2³¹.

Few programs ever get that far, and building both kinds of kernel would double every compilation.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from spirvana import ir, target
from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.plan import Plan


def plan_with_fallback(
    pipeline: Pipeline, source: sources.Input
) -> tuple[Plan, Callable[[], Plan] | None]:
    """The plan, and what makes the wide one if that could ever help."""
    fallback = None

    def keep(entry: ir.Operation) -> None:
        nonlocal fallback
        from spirvana.schedule.huge_tensors import NEEDED_CAPABILITIES

        *_, root = entry.ancestors()
        if target.lookup(entry).capabilities >= NEEDED_CAPABILITIES and _has_dynamic_sizes(root):
            again = Pipeline(pipeline.entry or entry.symbol_name, demote_f64=pipeline.demote_f64)
            fallback = partial(_wide_plan, again, _without_text(root.clone()))

    return pipeline.replace(before_schedule=keep).to_plan(source), fallback


def _has_dynamic_sizes(module: ir.Operation) -> bool:
    types = {value.type for op in module.walk() for value in (*op.operands, *op.results)}
    shaped = (each for each in types if isinstance(each, ir.TensorType | ir.MemRefType))
    return not all(each.is_static for each in shaped)


def _without_text(module: ir.Operation) -> ir.Operation:
    """Locations would keep the source's text alive, which may spell out all of the weights."""
    bare: dict[ir.Source, ir.Source] = {}
    for op in module.walk():
        source = op.location.source
        if source.text:
            bare.setdefault(source, ir.Source(source.name))
            op.location = op.location._replace(source=bare[source])
    return module


def _wide_plan(pipeline: Pipeline, kept: ir.Operation) -> Plan:
    module = kept.clone()
    module.attributes["spirvana.index_width"] = ir.integer_attr(64, ir.I32)
    return pipeline.to_plan(sources.adopt(module))
