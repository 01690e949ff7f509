"""`demote-f64`: makes kernels compute in f32 what the source computes in f64.

Buffers and arguments keep their types, so callers see no change but in precision:

    %x = memref.load %m[%i] : memref<?xf64>        %x = memref.load %m[%i] : memref<?xf64>
    %y = arith.mulf %x, %x : f64              ->   %0 = arith.truncf %x : f64 to f32
    memref.store %y, %m[%i] : memref<?xf64>        %y = arith.mulf %0, %0 : f32
                                                   %1 = arith.extf %y : f32 to f64
                                                   memref.store %1, %m[%i] : memref<?xf64>
"""

from spirvana import ir, target
from spirvana.dialects import arith, complex
from spirvana.dialects.common.functions import signature

_RETYPED_DIALECTS = ("arith", "cf", "complex", "func", "math", "scf", "ub", "vector")
_RETYPED_OPS = (
    "gpu.all_reduce",
    "gpu.rotate",
    "gpu.shuffle",
    "gpu.subgroup_broadcast",
    "gpu.subgroup_reduce",
    "gpu.warp_execute_on_lane_0",
    "gpu.yield",
    "memref.alloca_scope",
    "memref.alloca_scope.return",
)
_PLAIN_ACCESSES = ("memref.load", "memref.store", "vector.load", "vector.store")
_CONTROL_FLOW = ("cf.", "func.", "scf.", "memref.alloca_scope")


def run(module: ir.Operation) -> None:
    for holder in module.find_all("gpu.module"):
        for function in holder.body.ops:
            if function.name in ("gpu.func", "func.func") and function.regions[0].blocks:
                _Demotion().run(function)
        # The conversions that are left take a few integer instructions, and then need no Float64.
        allowed = target.lookup(holder)
        if not allowed.is_opencl:
            target.detach(holder)
            target.attach(holder, allowed.replace(capabilities=allowed.capabilities - {"Float64"}))


def _demoted(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.VectorType | ir.ComplexType) and type_.element is ir.F64:
        return type_.replace(element=ir.F32)
    return ir.F32 if type_ is ir.F64 else type_


def _is_retyped(op: ir.Operation) -> bool:
    """Whether the op can work on f32 instead. One that reaches memory or bits cannot."""
    if op.name.startswith(_CONTROL_FLOW) or op.name in _RETYPED_OPS:
        return True
    if op.name == "vector.mask":
        return all(map(_is_retyped, op.body.ops))
    if op.name.endswith(".bitcast") or op.name.partition(".")[0] not in _RETYPED_DIALECTS:
        return False
    return not any(isinstance(value.type, ir.MemRefType | ir.TensorType) for value in op.operands)


def _demote_own_memory(function: ir.Operation) -> set[ir.Operation]:
    """Retypes the memory that only the kernel sees, and only loads and stores. Gives those ops."""
    own = [op.result for op in function.walk() if op.name in ("memref.alloc", "memref.alloca")]
    if function.name == "gpu.func":
        own += function.body.arguments[len(signature(function).inputs) :]
    accesses: set[ir.Operation] = set()
    for memory in own:
        type_ = memory.type_as(ir.MemRefType)
        if all(user.name in _PLAIN_ACCESSES for user in memory.users) and type_.element is ir.F64:
            memory.type = type_.replace(element=ir.F32)
            accesses.update(memory.users)
    for op in accesses:
        if isinstance(alignment := op.attributes.get("alignment"), ir.IntegerAttr):
            op.attributes["alignment"] = ir.integer_attr(
                max(alignment.value // 2, 1), alignment.type
            )
    return accesses


def _converted(builder: ir.Builder, value: ir.Value, type_: ir.Type) -> ir.Value:
    if isinstance(type_, ir.ComplexType):
        parts = complex.re(builder, value), complex.im(builder, value)
        real, imaginary = (_converted(builder, part, type_.element) for part in parts)
        return complex.create(builder, real, imaginary)
    element = ir.element_type(type_)
    return (arith.extf if element is ir.F64 else arith.truncf)(builder, value, element)


def _demoted_constant(value: ir.Attribute) -> ir.Attribute:
    if isinstance(value, ir.FloatAttr):
        return ir.float_attr(value.value, ir.F32)
    if isinstance(value, ir.DenseElementsAttr):
        numbers = [ir.float_attr(scalar.value, ir.F32) for scalar in value.scalars()]
        return ir.dense_attr(value.type.replace(element=ir.F32), numbers)
    assert isinstance(value, ir.ArrayAttr)  # The parts of a complex number.
    return ir.ArrayAttr(tuple(map(_demoted_constant, value.values)))


class _Demotion:
    """Of one function."""

    def __init__(self) -> None:
        self.source_types: dict[ir.Value, ir.Type] = {}
        """Of the values that have become f32."""
        self.originals: dict[ir.Value, ir.Value] = {}
        """The f64 that a value was narrowed from, so that a plain copy loses nothing."""

    def run(self, function: ir.Operation) -> None:
        kept = [function] if function.name == "gpu.func" else []
        retyped = [] if kept else [function]
        own_accesses = _demote_own_memory(function)
        pending = list(function.children())
        while pending:
            op = pending.pop()
            if op in own_accesses or _is_retyped(op):
                retyped.append(op)
            else:
                kept.append(op)
            if op.name != "vector.mask" or _is_retyped(op):
                pending += op.children()
        for op in retyped:
            self._retype(op)
        for op in kept:
            self._narrow_definitions(op)
        for op in kept:
            self._widen_operands(op)
        for op in retyped:
            if op.name in ("arith.extf", "arith.truncf") and op.operands[0].type is op.result.type:
                op.replace_with(op.operands)

    def _retype(self, op: ir.Operation) -> None:
        arguments = [value for region in op.regions for b in region.blocks for value in b.arguments]
        for value in (*op.results, *arguments):
            if _demoted(value.type) is not value.type:
                self.source_types[value], value.type = value.type, _demoted(value.type)
        if op.name.endswith(".constant") and op.result in self.source_types:
            constant = op.attributes["value"]
            if isinstance(constant, ir.DenseResourceAttr):
                constant = constant.elements(op.location)
            op.attributes["value"] = _demoted_constant(constant)
        elif op.name == "func.func":
            old = op.attr("function_type", ir.TypeAttr).value
            assert isinstance(old, ir.FunctionType)
            new = ir.FunctionType(
                *(tuple(map(_demoted, each)) for each in (old.inputs, old.results))
            )
            op.attributes["function_type"] = ir.TypeAttr(new)

    def _narrow_definitions(self, op: ir.Operation) -> None:
        for result in op.results:
            assert op.block
            self._narrow(result, ir.Builder(op.block, op.next, op.location))
        for block in [block for region in op.regions for block in region.blocks]:
            for argument in block.arguments:
                self._narrow(argument, ir.Builder(block, block.first, op.location))

    def _narrow(self, value: ir.Value, builder: ir.Builder) -> None:
        if _demoted(value.type) is value.type:
            return
        users = list(value.users)
        narrow = _converted(builder, value, _demoted(value.type))
        self.source_types[narrow], self.originals[narrow] = value.type, value
        for user in users:
            user.set_operands([narrow if each is value else each for each in user.operands])

    def _widen_operands(self, op: ir.Operation) -> None:
        def widened(value: ir.Value) -> ir.Value:
            if value not in self.source_types:
                return value
            if value in self.originals:
                return self.originals[value]
            return _converted(ir.Builder.ahead_of(op), value, self.source_types[value])

        # A mask's region holds only the masked op, so conversions for that go ahead of the mask.
        for user in op.walk() if op.name == "vector.mask" else [op]:
            user.set_operands([widened(value) for value in user.operands])
