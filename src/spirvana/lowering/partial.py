"""`convert-arith-to-spirv` and its kin: each converts one dialect, in any order with the others."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import (
    Block,
    FunctionType,
    Operation,
    Region,
    SymbolRefAttr,
    Trait,
    TypeAttr,
    UnsupportedIRError,
    Value,
    lookup_symbol,
)
from spirvana.lowering.context import CAST
from spirvana.lowering.conversion import materialization
from spirvana.lowering.conversion.iter_args import IterArgs
from spirvana.lowering.converter import Converter
from spirvana.lowering.emitter import function_attributes
from spirvana.lowering.memory import pointers
from spirvana.lowering.memory.layouts import is_memref
from spirvana.lowering.patterns import func
from spirvana.target import lookup
from spirvana.transforms.loops import lift_cf_to_scf, lower_affine

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from spirvana.target import Target

_FUNCTIONS = ("func.func", "gpu.func", "spirv.func")
_LAUNCHES = ("gpu.launch", "gpu.launch_func")
_REINTERPRETING = ("memref.view", "memref.reinterpret_cast", "vector.type_cast")
_log = logging.getLogger("spirvana")


class PartialConverter(Converter):
    """Lowers the ops that `selects` picks. Unless `strict`, one that cannot be lowered stays."""

    def __init__(
        self,
        table: Operation,
        target: Target,
        index_width: int,
        selects: Callable[[Operation], bool],
        strict: bool,
    ) -> None:
        super().__init__(table, target, index_width)
        self.selects = selects
        self.keeps_memrefs = table.name == "gpu.module" and any(map(_hides_buffer, table.walk()))
        """Whether ops on memrefs wait for `convert-gpu-to-spirv`, which sees whole kernels."""
        self.strict = strict
        self.converted: dict[Operation, FunctionType] = {}

    def convert(self, op: Operation) -> None:
        if op.name == "func.return" and op.parent in self.converted:
            flat = IterArgs(self, op.operands).flatten(self.get_all(op.operands))
            self.return_(func.join_results(self, flat))
        elif op.name == "func.call":
            self._call(op)
        elif not (op.name == CAST or self.selects(op)) or not self._try(op):
            materialization.copy(self, op)

    def _try(self, op: Operation) -> bool:
        if Trait.TERMINATOR in op.definition.traits:
            return False
        if self.keeps_memrefs and any(is_memref(x.type) for x in (*op.operands, *op.results)):
            return False
        block, last = self.block, self.block.last
        try:
            super().convert(op)
        except UnsupportedError as error:
            if op.name != CAST:
                self.decline(op, error)
            while block.last and block.last is not last:
                block.last.erase()
            for inner in op.walk():
                for value in _defined(inner):
                    self.values.pop(value, None)
                    self.memrefs.pop(value, None)
            return False
        return True

    def decline(self, op: Operation, error: UnsupportedError) -> None:
        if self.strict:
            raise (
                error
                if isinstance(error, UnsupportedIRError)
                else op.unsupported(f"cannot be lowered: {error}")
            )
        reason = error.message if isinstance(error, UnsupportedIRError) else error
        _log.warning("%s: warning: '%s' is left as it is: %s", op.location, op.name, reason)

    def _call(self, op: Operation) -> None:
        symbol = op.attr("callee", SymbolRefAttr)
        callee = lookup_symbol(op, symbol)
        if callee not in self.converted:
            materialization.copy(self, op)
            return
        operands = IterArgs(self, op.operands).flatten(self.get_all(op.operands))
        types = self.converted[callee].results
        call = self.emit_effect("spirv.FunctionCall", operands, types, {"callee": symbol})
        count = len(pointers.flat_types(self, [result.type for result in op.results]))
        flat = func.split_results(self, call.results, count)
        self.set_all(op.results, IterArgs(self, op.results).rebuild(flat))

    def plan_signature(self, function: Operation) -> None:
        signature = function.attr("function_type", TypeAttr).value
        assert isinstance(signature, FunctionType)
        if self.keeps_memrefs and any(map(is_memref, (*signature.inputs, *signature.results))):
            return
        try:
            inputs, results = (
                pointers.flat_types(self, types) for types in (signature.inputs, signature.results)
            )
        except UnsupportedError as error:
            self.decline(function, error)
        else:
            self.converted[function] = FunctionType(tuple(inputs), (*func.result_types(results),))

    def convert_function(self, function: Operation) -> Operation:
        """The function's replacement."""
        self.location = function.location
        name, attributes, body = function.name, dict(function.attributes), Region()
        blocks, signature = function.regions[0].blocks, self.converted.get(function)
        if signature:
            name, attributes = "spirv.func", attributes | function_attributes(Block(), ())
            attributes["function_type"] = TypeAttr(signature)
            attributes.pop("res_attrs", None)
            if not blocks or len(signature.inputs) != len(blocks[0].arguments):
                attributes.pop("arg_attrs", None)
        if blocks and signature:
            arguments = blocks[0].arguments

            def bind(flat: list[Value]) -> None:
                self.set_all(arguments, IterArgs(self, arguments).rebuild(flat))

            body = materialization.copy_function_body(self, function, signature.inputs, bind)
        elif blocks:
            body = materialization.copy_function_body(
                self, function, [v.type for v in blocks[0].arguments]
            )
        return Operation(name, (), (), attributes, [body], (), function.location)


def _hides_buffer(op: Operation) -> bool:
    """Whether a pointer and a memref's open fields cannot stand for what the op gives."""
    if op.name in _REINTERPRETING:
        return True
    blocks = (block for region in op.regions for block in region.blocks[1:])
    chosen = op.results if op.regions or op.name in ("arith.select", "func.call") else []
    return any(is_memref(x.type) for x in (*chosen, *(x for b in blocks for x in b.arguments)))


def _defined(op: Operation) -> list[Value]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(argument for block in blocks for argument in block.arguments)]


def _convert_functions(
    module: Operation,
    selects: Callable[[Operation], bool],
    use_64bit_index: bool,
    strict: bool,
    signatures: bool,
) -> None:
    # Functions that launch kernels run on the host.
    tables: dict[Operation, list[Operation]] = {}
    for op in module.walk():
        is_device = op.name in _FUNCTIONS and not any(x.name in _LAUNCHES for x in op.walk())
        if is_device and op.parent:
            # `affine` restricts where indices come from, and a cast breaks its rules.
            lower_affine.run(op)
            tables.setdefault(op.parent, []).append(op)
    for table, functions in tables.items():
        ctx = PartialConverter(table, lookup(table), 64 if use_64bit_index else 32, selects, strict)
        host_ops = [op for op in table.body.ops if op.name == "func.func" and op not in functions]
        called_by_host = {op.attributes.get("callee") for host in host_ops for op in host.walk()}
        for function in functions:
            is_hosts = SymbolRefAttr(function.symbol_name or "") in called_by_host
            if signatures and function.name == "func.func" and not is_hosts:
                ctx.plan_signature(function)
        replacements = [ctx.convert_function(function) for function in functions]
        ctx.sweep()
        ctx.barriers.finish()
        for function, replacement in zip(functions, replacements, strict=True):
            table.body.insert(replacement, function)
            function.erase()


def convert(
    module: Operation,
    dialects: Collection[str],
    use_64bit_index: bool = False,
    strict: bool = False,
) -> None:
    def selects(op: Operation) -> bool:
        return op.name.partition(".")[0] in dialects

    _convert_functions(module, selects, use_64bit_index, strict, "func" in dialects)


def _convert_branches(module: Operation, use_64bit_index: bool) -> None:
    """Makes branches structured, and converts the ops that replace them."""
    before = set(module.walk())
    lift_cf_to_scf.run(module)
    _convert_functions(module, lambda op: op not in before, use_64bit_index, False, False)


def _pass_for(*dialects: str, strict: bool = False) -> Callable[..., None]:
    def run(
        module: Operation,
        *,
        use_64bit_index: bool = False,
        emulate_lt_32_bit_scalar_types: bool = True,
        emulate_unsupported_float_types: bool = True,
    ) -> None:
        """Emulation is exact here, so MLIR's options that switch it off are taken and ignored."""
        if dialects == ("cf",):
            _convert_branches(module, use_64bit_index)
        else:
            convert(module, dialects, use_64bit_index, strict)

    return run


def convert_memref(
    module: Operation, *, bool_num_bits: int = 8, use_64bit_index: bool = False
) -> None:
    if bool_num_bits != 8:
        raise UnsupportedError("an i1 takes 8 bits in memory, as in NumPy")
    convert(module, ["memref"], use_64bit_index)


# As in MLIR, two passes take other dialects along, and only `arith`'s fails on an op that stays.
convert_arith = _pass_for("arith", strict=True)
convert_cf = _pass_for("cf")
convert_complex = _pass_for("complex")
convert_func = _pass_for("func")
convert_index = _pass_for("index")
convert_math = _pass_for("math")
convert_scf = _pass_for("scf", "arith", "func", "index", "memref")
convert_tensor = _pass_for("tensor", "arith", "func")
convert_ub = _pass_for("ub")
convert_vector = _pass_for("vector")
