"""The pass `linalg-to-gpu`."""

from __future__ import annotations

from spirvana import ir
from spirvana.ir import Operation
from spirvana.ir.process import deep_recursion
from spirvana.schedule.attention_parts import leave_parts_to_products
from spirvana.schedule.dispatch import Dispatcher
from spirvana.schedule.expr.algebra import expression_scope
from spirvana.schedule.graph.attention import fuse_attention
from spirvana.schedule.graph.cropping import crop_unread_parts
from spirvana.schedule.graph.folding import fold_constants
from spirvana.schedule.graph.fusion import Fusion
from spirvana.schedule.graph.inlining import inline_producers
from spirvana.schedule.graph.layouts import assign_layouts
from spirvana.schedule.graph.matvec import inline_norms
from spirvana.schedule.graph.merging import merge_tasks
from spirvana.schedule.graph.narrowing import round_before_storing
from spirvana.schedule.graph.overlap import separate
from spirvana.schedule.graph.pairs import with_pairs
from spirvana.schedule.graph.pruning import drop_unread_results
from spirvana.schedule.graph.repacking import repack
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import UNDECIDED, Graph
from spirvana.schedule.graph.twins import with_twin
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import TUNER
from spirvana.schedule.partial_sums import leave_sums_to_norms
from spirvana.schedule.readers.globals import GlobalTable, Symbols
from spirvana.schedule.readers.host import HostWriter, convert_signature, needs_kernels
from spirvana.schedule.readers.preparation import prepare
from spirvana.target import Target, lookup

_FRAMES_PER_OP = 8
_REMOVABLE = {
    UNDECIDED,
    "arith.addi",
    "arith.constant",
    "arith.muli",
    "memref.cast",
    "memref.dim",
    "memref.extract_strided_metadata",
    "memref.get_global",
    "memref.reinterpret_cast",
}


def run(module: Operation) -> None:
    """Replaces the `linalg` and `tensor` ops of each function by kernels and their launches."""
    symbols = Symbols(module)
    globals_, dispatcher = GlobalTable(module, symbols), Dispatcher(lookup(module), symbols)
    with expression_scope():
        for op in module.body.ops:
            if op.name == "builtin.module":
                run(op)
            elif op.name == "func.func":
                _convert(op, globals_, dispatcher)
    globals_.finish()
    if kernels := dispatcher.module():
        module.body.insert(kernels, module.body.first)
        module.attributes["gpu.container_module"] = ir.UNIT


def _convert(function: Operation, globals_: GlobalTable, dispatcher: Dispatcher) -> None:
    prepare(function)
    signature = function.attributes["function_type"]
    convert_signature(function)
    ops = list(function.walk())
    is_unchanged = signature is function.attributes["function_type"]
    if not function.regions[0].blocks or (is_unchanged and not any(map(needs_kernels, ops))):
        return
    # Expressions are walked recursively, and one can be as deep as the function is long.
    with deep_recursion(_FRAMES_PER_OP * len(ops)):
        graph = HostWriter(function, globals_).write()
        tasks = _tasks(graph, dispatcher.target)
        if tuner := TUNER.get():
            tuner.survey(tasks, dispatcher.target)
        for task in tasks:
            dispatcher.dispatch(task)
    for op in reversed(list(function.walk())):
        if op.name in _REMOVABLE and not any(result.users for result in op.results):
            op.erase()


def _tasks(graph: Graph, target: Target) -> list[Task]:
    """Decides on the kernels, and on the buffers between them."""
    fuse_attention(graph)
    crop_unread_parts(graph)
    leave_sums_to_norms(graph, target)
    round_before_storing(graph)
    tasks = repack(assign_layouts(Fusion(graph, target).tasks()))
    tasks = fold_constants([part for task in tasks for part in separate(task)])
    if not is_narrow(target):  # A CPU would feel the repeated work more than the launch.
        tasks = inline_norms(inline_producers(tasks, target, with_pairs), target)
        tasks = leave_parts_to_products(tasks, target)
    if target.matrix_shapes and not target.emulates_matrices:
        tasks = inline_producers(tasks, target, with_twin)
    return drop_unread_results(merge_tasks(tasks, target))
