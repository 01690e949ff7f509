"""What the ops of 2019 are called today."""

_SPIRV = {
    "constant": "Constant",
    "globalVariable": "GlobalVariable",
    "specConstant": "SpecConstant",
    "undef": "Undef",
    "loop": "mlir.loop",
    "selection": "mlir.selection",
    "_address_of": "mlir.addressof",
    "_reference_of": "mlir.referenceof",
    "_merge": "mlir.merge",
    "SubgroupBallotKHR": "KHR.SubgroupBallot",
}

_SAME_NAME = {
    "arith": "addf addi cmpf cmpi constant divf index_cast mulf muli negf remf select sitofp "
    "subf subi trunci",
    "math": "absf copysign cos exp log log10 log2 tanh",
    "memref": "alloc dealloc dim dma_start dma_wait load prefetch store subview view",
    "func": "call call_indirect func return",
    "cf": "br cond_br",
    "tensor": "rank",
}

_STANDARD = {
    **{name: f"{dialect}.{name}" for dialect, all in _SAME_NAME.items() for name in all.split()},
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "divis": "arith.divsi",
    "diviu": "arith.divui",
    "remis": "arith.remsi",
    "remiu": "arith.remui",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "sexti": "arith.extsi",
    "zexti": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "ceilf": "math.ceil",
    "extract_element": "tensor.extract",
    "memref_cast": "memref.cast",
    "splat": "vector.broadcast",
    "tensor_cast": "tensor.cast",
    "loop.for": "scf.for",
    "loop.if": "scf.if",
    "loop.terminator": "scf.yield",
    "affine.terminator": "affine.yield",
}


def modern_name(name: str) -> str:
    if name.startswith("spv."):
        name = name.removeprefix("spv.")
        return "spirv." + _SPIRV.get(name, name.replace("GLSL.", "GL."))
    return _STANDARD.get(name.removeprefix("std."), name)
