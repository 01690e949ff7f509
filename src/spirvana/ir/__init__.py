"""Operations, types and attributes, with their parser, printer and verifier. Knows no dialect.

`__all__` is the public part, which docs/ir.md describes. The names written `x as x` are for the
rest of this package, and may change.
"""

from spirvana.ir.affine import AffineBinary as AffineBinary
from spirvana.ir.affine import AffineConstant as AffineConstant
from spirvana.ir.affine import AffineDim as AffineDim
from spirvana.ir.affine import AffineExpr as AffineExpr
from spirvana.ir.affine import AffineMapAttr as AffineMapAttr
from spirvana.ir.affine import AffineSymbol as AffineSymbol
from spirvana.ir.affine import IntegerSetAttr as IntegerSetAttr
from spirvana.ir.affine import affine_binary as affine_binary
from spirvana.ir.affine import projection_map
from spirvana.ir.attributes import DYNAMIC_INDEX as DYNAMIC_INDEX
from spirvana.ir.attributes import FALSE as FALSE
from spirvana.ir.attributes import TRUE as TRUE
from spirvana.ir.attributes import (
    UNIT,
    Attribute,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    float_attr,
    integer_attr,
)
from spirvana.ir.attributes import ArrayAttr as ArrayAttr
from spirvana.ir.attributes import DenseArrayAttr as DenseArrayAttr
from spirvana.ir.attributes import DictionaryAttr as DictionaryAttr
from spirvana.ir.attributes import EnumAttr as EnumAttr
from spirvana.ir.attributes import OpaqueAttr as OpaqueAttr
from spirvana.ir.attributes import StridedLayoutAttr as StridedLayoutAttr
from spirvana.ir.attributes import SymbolRefAttr as SymbolRefAttr
from spirvana.ir.attributes import TypeAttr as TypeAttr
from spirvana.ir.attributes import UnitAttr as UnitAttr
from spirvana.ir.attributes import dictionary_attr as dictionary_attr
from spirvana.ir.attributes import i32_array as i32_array
from spirvana.ir.attributes import i64_array as i64_array
from spirvana.ir.attributes import scalar_attr as scalar_attr
from spirvana.ir.attributes import scalar_from_bits as scalar_from_bits
from spirvana.ir.builder import Builder
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.definition import Dialect, Trait
from spirvana.ir.definition import OpDefinition as OpDefinition
from spirvana.ir.elements import DenseElementsAttr
from spirvana.ir.elements import DenseResourceAttr as DenseResourceAttr
from spirvana.ir.elements import Resource as Resource
from spirvana.ir.elements import attribute_type as attribute_type
from spirvana.ir.elements import dense_attr as dense_attr
from spirvana.ir.elements import resource_attr as resource_attr
from spirvana.ir.folding import constant_int, constant_number
from spirvana.ir.folding import constant_of as constant_of
from spirvana.ir.location import UNKNOWN as UNKNOWN
from spirvana.ir.location import InvalidIRError as InvalidIRError
from spirvana.ir.location import LocatedError as LocatedError
from spirvana.ir.location import Location as Location
from spirvana.ir.location import Source as Source
from spirvana.ir.location import UnsupportedIRError as UnsupportedIRError
from spirvana.ir.location import python_location as python_location
from spirvana.ir.pass_manager import register_pass
from spirvana.ir.pass_manager import run_pipeline as run_pipeline
from spirvana.ir.patterns import PatternRewriter, RewritePattern, apply_patterns_greedily, pattern
from spirvana.ir.registry import register_dialect
from spirvana.ir.symbols import lookup_symbol
from spirvana.ir.symbols import symbol_in as symbol_in
from spirvana.ir.text.parser import parse_module as parse_module
from spirvana.ir.text.printer import print_op as print_op
from spirvana.ir.types import (
    BF16,
    DYNAMIC,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    FloatType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    element_type,
)
from spirvana.ir.types import NONE as NONE
from spirvana.ir.types import ComplexType as ComplexType
from spirvana.ir.types import FunctionType as FunctionType
from spirvana.ir.types import IndexType as IndexType
from spirvana.ir.types import NoneType as NoneType
from spirvana.ir.types import OpaqueType as OpaqueType
from spirvana.ir.types import TupleType as TupleType
from spirvana.ir.types import UnrankedMemRefType as UnrankedMemRefType
from spirvana.ir.types import UnrankedTensorType as UnrankedTensorType
from spirvana.ir.types import byte_size as byte_size
from spirvana.ir.types import dtype_name as dtype_name
from spirvana.ir.types import numpy_dtype as numpy_dtype
from spirvana.ir.types import with_element as with_element
from spirvana.ir.verifier import verify

__all__ = [
    "BF16",
    "DYNAMIC",
    "F16",
    "F32",
    "F64",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "INDEX",
    "UNIT",
    "Attribute",
    "Block",
    "Builder",
    "DenseElementsAttr",
    "Dialect",
    "FloatAttr",
    "FloatType",
    "IntegerAttr",
    "IntegerType",
    "MemRefType",
    "Operation",
    "PatternRewriter",
    "Region",
    "RewritePattern",
    "ShapedType",
    "StringAttr",
    "TensorType",
    "Trait",
    "Type",
    "Value",
    "VectorType",
    "apply_patterns_greedily",
    "constant_int",
    "constant_number",
    "element_type",
    "float_attr",
    "integer_attr",
    "lookup_symbol",
    "pattern",
    "projection_map",
    "register_dialect",
    "register_pass",
    "verify",
]
