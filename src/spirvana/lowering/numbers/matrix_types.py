"""The cooperative matrix type that stands for a `!gpu.mma_matrix`."""

from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.types import CooperativeMatrixType
from spirvana.ir import BF16, F16, I8, IntegerType, Type
from spirvana.lowering.emitter import OpEmitter

_USES = {"AOp": "MatrixA", "BOp": "MatrixB", "COp": "MatrixAcc"}
_ELEMENT_CAPABILITIES: dict[Type, str] = {
    F16: "Float16",
    BF16: "BFloat16CooperativeMatrixKHR",
    I8: "Int8",
}


def is_matrix(type_: Type) -> bool:
    return isinstance(type_, MMAMatrixType)


def convert_matrix_type(
    ctx: OpEmitter, type_: Type, element: Type | None = None
) -> CooperativeMatrixType:
    assert isinstance(type_, MMAMatrixType)
    element = element or type_.element
    if isinstance(element, IntegerType):
        element = IntegerType(element.width)
    ctx.require("CooperativeMatrixKHR", str(type_))
    if element in _ELEMENT_CAPABILITIES:
        ctx.require(_ELEMENT_CAPABILITIES[element], f"a matrix of {element}")
    return CooperativeMatrixType(type_.shape, element, "Subgroup", _USES[type_.operand])
