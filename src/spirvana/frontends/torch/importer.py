"""Turns an `ExportedProgram` into a module whose `@main` takes the user's inputs."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar, StateGlobal, Tensor, TensorBuilder
from spirvana.frontends.tensors.random import Generator, initial_state
from spirvana.frontends.torch.arguments import add_argument, bind_arguments
from spirvana.frontends.torch.arrays import as_array, borrow
from spirvana.frontends.torch.context import FunctionContext
from spirvana.frontends.torch.locations import location_of
from spirvana.frontends.torch.mutation import FunctionalProgram, without_mutation
from spirvana.frontends.torch.reader import GraphReader, example_of
from spirvana.frontends.torch.retracing import memory_of, own_names
from spirvana.frontends.torch.symbols import NUMBER_TYPES, SymbolValues, shape_env_of
from spirvana.frontends.torch.tracing import is_input
from spirvana.ir.process import working_on_ir

RANDOM_STATE = "random_state"
_MUTATION_KINDS = (
    OutputKind.BUFFER_MUTATION,
    OutputKind.PARAMETER_MUTATION,
    OutputKind.USER_INPUT_MUTATION,
)


def import_model(model: ExportedProgram | str) -> ir.Operation:
    """`model` may be the path of a `.pt2` file, which is trusted as by `torch.export.load`."""
    program = _load(model) if isinstance(model, str) else model
    with warnings.catch_warnings(), working_on_ir():
        # PyTorch warns of its own deprecations while it traces. Users can do nothing about those.
        warnings.simplefilter("ignore", FutureWarning)
        _restore_guards(program)
        return _Importer(without_mutation(program)).module()


def _load(path: str) -> ExportedProgram:
    try:
        return torch.export.load(path)
    except Exception as error:  # The loader raises whatever its unzipping and unpickling do.
        reason = str(error).strip().partition("\n")[0]
        raise InvalidError(f"{path} is no program saved by torch.export.save: {reason}") from None


def _restore_guards(program: ExportedProgram) -> None:
    """A loaded program has its assumptions on sizes only as Python code.

    Running that on the symbolic examples records them as expressions again.
    """
    specs = program.graph_signature.input_specs
    nodes = program.graph.find_nodes(op="placeholder")
    examples = [
        example_of(n)
        for n, spec in zip(nodes, specs, strict=True)
        if spec.kind is InputKind.USER_INPUT
    ]
    sizes = shape_env_of(examples)
    if program._guards_code and sizes and not sizes.guards:
        check = getattr(program.module(), "_guards_fn", None)
        if check:
            check(*examples)


class _Importer:
    def __init__(self, functional: FunctionalProgram) -> None:
        self.program = program = functional.program
        self.last_writes = functional.last_writes
        location = next(filter(None, map(location_of, program.graph.nodes)), ir.UNKNOWN)
        self.builder = TensorBuilder(location=location)
        self.context = FunctionContext(self.builder, self._load_generator)
        self.context.twins = functional.twins
        self.symbols = SymbolValues(self.builder)
        self.states: dict[str, StateGlobal] = {}
        self.arguments: dict[str, Any] = {}
        self._weights: dict[Hashable, Tensor] = {}
        self._globals: dict[str, tuple[Hashable, list[int]]] = {}  # With their order of axes.

    def module(self) -> ir.Operation:
        program = self.program
        reader = GraphReader(self.context, program.graph_module, self.symbols)
        outputs = reader.run(self._inputs())
        self.context.raise_missing()
        results = []
        for spec, value in zip(program.graph_signature.output_specs, outputs, strict=True):
            if spec.kind in _MUTATION_KINDS:
                self._write(spec.target, value, spec.kind is OutputKind.USER_INPUT_MUTATION)
            elif spec.kind is not OutputKind.TOKEN and value is not None:
                results.append(self._result(value))
        stored = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
        for written, writer in self.last_writes.items():
            name = stored[written.name]
            self._write(name or written.name, reader.value(writer), is_argument=not name)
        if self.context.generator:
            self.builder.store(self.states[RANDOM_STATE], self.context.generator.next_state())
        module = self.builder.finish(results)
        self._describe_weights(module)
        return module

    def _write(self, name: str, value: Tensor, is_argument: bool) -> None:
        if is_argument:
            self.builder.update(self.arguments[name], _like(value, self.arguments[name]))
        else:
            self.builder.store(self.states[name], _like(value, self.states[name]))

    def _inputs(self) -> list[Any]:
        """A value for each placeholder. Weights are functions, so that unused ones cost nothing."""
        signature = self.program.graph_signature
        nodes = self.program.graph.find_nodes(op="placeholder")
        mutated = {spec.target for spec in signature.output_specs if spec.kind in _MUTATION_KINDS}
        state_names = own_names(self.program) if self.last_writes else {}
        inputs: dict[torch.fx.Node, Any] = {}
        users = []
        for spec, node in zip(signature.input_specs, nodes, strict=True):
            example = example_of(node)
            is_written = node in self.last_writes or (spec.target or node.name) in mutated
            if spec.kind is InputKind.USER_INPUT and is_input(example):
                users.append(node)
                self.arguments[node.name] = add_argument(self.builder, node, is_written)
            elif spec.kind in (InputKind.USER_INPUT, InputKind.TOKEN):
                inputs[node] = getattr(spec.arg, "value", None)
            elif spec.kind is InputKind.CUSTOM_OBJ:
                raise UnsupportedError(f"the script object '{spec.target}' is not supported")
            elif is_written:
                array = as_array(self._stored(spec.target))
                name = state_names.get(spec.target, spec.target)
                self.states[spec.target] = self.builder.state(name, array)
                inputs[node] = self.builder.load(self.states[spec.target])
            else:
                inputs[node] = partial(self._weight, spec.target)
        examples = [example_of(node) for node in users]
        bound = bind_arguments(self.symbols, examples, list(self.arguments.values()))
        inputs.update(zip(users, bound, strict=True))
        self._check_constraints(examples)
        return [inputs[node] for node in nodes]

    def _stored(self, name: str) -> torch.Tensor:
        program = self.program
        return program.state_dict[name] if name in program.state_dict else program.constants[name]

    def _weight(self, name: str) -> Tensor:
        """Tied weights are one global."""
        stored = self._stored(name)
        key = _identity(stored)
        if key not in self._weights:
            array = borrow(name, stored)
            # A transposed or channels-last weight is used as it lies in memory, without a copy.
            order = np.argsort([-stride for stride in array.strides], kind="stable").tolist()
            if array.flags.c_contiguous or not array.transpose(order).flags.c_contiguous:
                order = list(range(array.ndim))
            weight = self.builder.parameter(name, array.transpose(order))
            assert weight.value.op
            self._globals[weight.value.op.attr("global", ir.SymbolRefAttr).root] = key, order
            self._weights[key] = tensors.transpose(weight, np.argsort(order).tolist())
        return self._weights[key]

    def _describe_weights(self, module: ir.Operation) -> None:
        """Notes the other names of a tied weight, and the order of a transposed one."""
        names: dict[Hashable, list[str]] = defaultdict(list)
        for name, stored in {**self.program.state_dict, **self.program.constants}.items():
            if memory_of(stored) and ir.symbol_in(module, name) is None:
                names[_identity(stored)].append(name)
        for op in module.body.ops:
            key, order = self._globals.get(op.symbol_name or "", (None, []))
            if names[key]:
                aliases = tuple(map(ir.StringAttr, names[key]))
                op.attributes["spirvana.aliases"] = ir.ArrayAttr(aliases)
            if order != sorted(order):
                op.attributes["spirvana.axes"] = ir.i64_array(order)

    def _check_constraints(self, examples: list[Any]) -> None:
        """The graph is right only for the sizes that it was exported for."""
        symbols, guards = self.symbols, []
        for symbol, bounds in self.program.range_constraints.items():
            # PyTorch gives every size the lower bound 2, and still accepts 0 and 1.
            if bounds.lower.is_Integer and bounds.lower > 2:
                guards.append(sympy.Ge(symbol, bounds.lower))
            if bounds.upper.is_Integer:
                guards.append(sympy.Le(symbol, bounds.upper))
        for symbol, value in symbols.values.items():
            # SymPy has simplified with this, and unlike a size an integer argument can break it.
            if symbol.is_nonnegative and isinstance(value, Scalar) and value.type is ir.I64:
                self.builder.require(value >= 0, f"{symbols.spell(symbol)} must not be negative")
        if sizes := shape_env_of(examples):
            guards += [guard.expr for guard in sizes.guards]
        for guard in filter(symbols.knows, guards):
            message = f"the model was exported for {symbols.spell(guard)}"
            self.builder.require(symbols.evaluate(guard), message)

    def _load_generator(self) -> Generator:
        """PyTorch's own generator gives the seed, so `torch.manual_seed` makes a run repeat."""
        seed = int(torch.randint(2**63 - 1, ()))
        self.states[RANDOM_STATE] = self.builder.state(RANDOM_STATE, initial_state(seed))
        return Generator(self.builder.load(self.states[RANDOM_STATE]))

    def _result(self, value: Any) -> Tensor | Scalar:
        if isinstance(value, Tensor | Scalar):
            return value
        if type(value) not in NUMBER_TYPES:
            raise UnsupportedError(f"a model must return tensors and numbers, not {value!r}")
        return self.builder.scalar(value, NUMBER_TYPES[type(value)])


def _identity(stored: torch.Tensor) -> Hashable:
    return stored.data_ptr(), stored.dtype, stored.shape, stored.stride()


def _like(value: Tensor, destination: Tensor | StateGlobal) -> Tensor:
    """As `copy_` into the destination."""
    converted = tensors.cast(value, destination.element)
    if converted.rank == len(destination.shape) and 1 not in converted.shape:
        return tensors.reshape(converted, destination.shape)
    return tensors.broadcast_to(converted, destination.shape)
