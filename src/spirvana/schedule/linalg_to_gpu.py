"""The pass `linalg-to-gpu`."""

from __future__ import annotations

from spirvana import ir
from spirvana.ir import Operation
from spirvana.ir.process import deep_recursion
from spirvana.schedule.dispatch import Dispatcher
from spirvana.schedule.expr.algebra import expression_scope
from spirvana.schedule.graph.attention import fuse_attention
from spirvana.schedule.graph.fusion import Fusion
from spirvana.schedule.graph.overlap import separate
from spirvana.schedule.graph.tensors import UNDECIDED
from spirvana.schedule.readers.globals import Globals, Symbols
from spirvana.schedule.readers.host import HostWriter, convert_signature, needs_kernels
from spirvana.schedule.readers.unranked import bufferize_unranked
from spirvana.target import lookup

_FRAMES_PER_OP = 8
_PARALLEL = ("scf.forall", "scf.parallel")
_REMOVABLE = {
    *(UNDECIDED, "memref.cast", "memref.reinterpret_cast", "memref.get_global", "memref.dim"),
    *("memref.extract_strided_metadata", "arith.constant", "arith.muli", "arith.addi"),
}


def run(module: Operation) -> None:
    """Replaces the `linalg` and `tensor` ops of each function by kernels and their launches."""
    symbols = Symbols(module)
    globals_, dispatcher = Globals(module, symbols), Dispatcher(lookup(module), symbols)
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


def _convert(function: Operation, globals_: Globals, dispatcher: Dispatcher) -> None:
    bufferize_unranked(function)
    signature = function.attributes["function_type"]
    convert_signature(function)
    for loop in reversed([op for op in function.walk() if op.name in _PARALLEL]):
        if any(map(needs_kernels, loop.walk())):
            from spirvana.schedule.readers.parallel_loops import make_sequential

            make_sequential(loop)
    ops = list(function.walk())
    is_unchanged = signature is function.attributes["function_type"]
    if not function.regions[0].blocks or (is_unchanged and not any(map(needs_kernels, ops))):
        return
    # Expressions are walked recursively, and one can be as deep as the function is long.
    with deep_recursion(_FRAMES_PER_OP * len(ops)):
        graph = HostWriter(function, globals_).write()
        fuse_attention(graph.tensors)
        fused = Fusion(graph, dispatcher.target).tasks()
        tasks = [part for each in fused for part in separate(each)]
        for task in tasks:
            dispatcher.dispatch(task)
    for op in reversed(list(function.walk())):
        if op.name in _REMOVABLE and not any(result.users for result in op.results):
            op.erase()
