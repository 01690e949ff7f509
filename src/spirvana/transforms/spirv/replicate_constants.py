"""`spirv-promote-to-replicated-constants`: says once what fills a composite constant.

spirv.Constant dense<2> : vector<4xi32>
    →  spirv.EXT.ConstantCompositeReplicate [2 : i32] : vector<4xi32>
spirv.SpecConstantComposite @all (@x, @x, @x) : vector<3xi32>
    →  spirv.EXT.SpecConstantCompositeReplicate @all (@x) : vector<3xi32>
"""

from spirvana import ir
from spirvana.dialects.spirv.ops.common import enclosing_module, has_only_own_attributes
from spirvana.dialects.spirv.ops.constants import value_type
from spirvana.dialects.spirv.types import ArrayType
from spirvana.ir import Attribute, Operation, PatternRewriter, Type
from spirvana.transforms.spirv.modules import require


def run(root: Operation) -> None:
    ir.apply_patterns_greedily(root, [_constant, _spec_constant], fold=False)


def _repeated(value: Attribute, type_: Type) -> tuple[Attribute, Type, int]:
    """The smallest part of which a constant consists, its type, and how many times it comes."""
    if isinstance(value, ir.DenseElementsAttr) and value.is_splat:
        if isinstance(type_, ir.VectorType | ArrayType):
            return value.scalars()[0], value.type.element, value.type.count
    elif isinstance(value, ir.ArrayAttr) and len(set(value.values)) == 1:
        assert isinstance(type_, ArrayType)
        part, part_type, count = _repeated(value.values[0], type_.element)
        return part, part_type, count * len(value.values)
    return value, type_, 1


@ir.pattern("spirv.Constant")
def _constant(op: Operation, rewriter: PatternRewriter) -> bool:
    part, part_type, count = _repeated(op.attributes["value"], op.result.type)
    # The new op has no place for the part's type, so that must follow from the part itself.
    if count == 1 or value_type(part) is not part_type or not has_only_own_attributes(op):
        return False
    _declare_extension(op)
    name = "spirv.EXT.ConstantCompositeReplicate"
    rewriter.replace(op, [rewriter.value(name, (), op.result.type, value=part)])
    return True


@ir.pattern("spirv.SpecConstantComposite")
def _spec_constant(op: Operation, rewriter: PatternRewriter) -> bool:
    constituents = op.attr("constituents", ir.ArrayAttr).values
    if len(constituents) < 2 or len(set(constituents)) > 1 or not has_only_own_attributes(op):
        return False
    _declare_extension(op)
    attributes = {name: op.attributes[name] for name in ("sym_name", "type")}
    attributes["constituent"] = constituents[0]
    rewriter.create("spirv.EXT.SpecConstantCompositeReplicate", attributes=attributes)
    rewriter.erase(op)
    return True


def _declare_extension(op: Operation) -> None:
    if module := enclosing_module(op):
        require(module, ["ReplicatedCompositesEXT"], ["SPV_EXT_replicated_composites"])
