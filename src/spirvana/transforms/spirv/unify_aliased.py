"""`spirv-unify-aliased-resource`: leaves one variable for each binding.

Shaders see one buffer as several arrays by declaring `aliased` variables with the same binding,
which Metal and WebGPU cannot express. One of them is kept, and stands in for the others:

    @floats: rtarray<f32>                     %vector = spirv.SDiv %i, 4
    @vectors: rtarray<vector<4xf32>>     →    %component = spirv.SMod %i, 4
    spirv.AccessChain @floats[0, %i]          spirv.AccessChain @vectors[0, %vector, %component]

A value of another type is moved in pieces and put together by bitcasts. A binding is left as it
is if any of its accesses cannot be rewritten in these ways.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects import spirv
from spirvana.dialects.spirv.constraints import NUMBERS, lane_count, scalar_width
from spirvana.dialects.spirv.types import RuntimeArrayType, StructType
from spirvana.ir import Builder, Operation, PatternRewriter, Type, Value
from spirvana.transforms.spirv.modules import pointer_of, require, spirv_modules
from spirvana.transforms.spirv.renaming import replace_symbol_uses

_ADDRESS_OF = "spirv.mlir.addressof"
_LONGEST_VECTOR = 4
_MAY_DIFFER = ("sym_name", "spirvana.name", "type")


class _Array(NamedTuple):
    """A variable that is a struct of just one runtime array, of numbers or vectors of them."""

    variable: Operation
    element: Type
    stride: int
    declaration: object  # All else that is said of it, which its aliases must share.


def _scalar_size(type_: Type) -> int:
    return scalar_width(type_) // 8


def _size(type_: Type) -> int:
    return _scalar_size(type_) * lane_count(type_)


def run(root: Operation) -> None:
    for module in spirv_modules(root):
        _unify(module)


def _unify(module: Operation) -> None:
    bindings: dict[object, list[Operation]] = defaultdict(list)
    for op in module.find_all("spirv.GlobalVariable"):
        if "aliased" in op.attributes and "binding" in op.attributes:
            bindings[op.attributes.get("descriptor_set"), op.attributes["binding"]].append(op)
    addresses: dict[str | None, list[Operation]] = defaultdict(list)
    for op in module.find_all(_ADDRESS_OF):
        addresses[_symbol(op)].append(op)

    replaced: dict[str, tuple[_Array, _Array]] = {}  # By symbol: the alias, and the one kept.
    for variables in bindings.values():
        arrays = [array for variable in variables if (array := _as_array(variable))]
        kept = _choose(arrays) if len(arrays) == len(variables) else None
        aliases = {a.variable.symbol_name or "": a for a in arrays if a is not kept}
        if kept and all(
            _can_redirect(address, alias, kept)
            for name, alias in aliases.items()
            for address in addresses[name]
        ):
            replaced |= {name: (alias, kept) for name, alias in aliases.items()}
            del kept.variable.attributes["aliased"]
            require(module, _arithmetic_capabilities(arrays))

    @ir.pattern(_ADDRESS_OF)
    def redirect(address: Operation, rewriter: PatternRewriter) -> bool:
        if _symbol(address) not in replaced:
            return False
        _redirect(address, rewriter, *replaced[_symbol(address)])
        return True

    ir.apply_patterns_greedily(module, [redirect], fold=False)
    for alias, _ in replaced.values():
        alias.variable.erase()
    symbols = {name: kept.variable.symbol_name or "" for name, (_, kept) in replaced.items()}
    replace_symbol_uses(module, symbols)


def _arithmetic_capabilities(arrays: list[_Array]) -> list[str]:
    """A shader may hold narrow numbers in a buffer without these, but may not bitcast them."""
    scalars = dict.fromkeys(ir.element_type(array.element) for array in arrays)
    if len({array.element for array in arrays}) == 1:
        return []
    return [
        f"{'Float' if isinstance(scalar, ir.FloatType) else 'Int'}{scalar_width(scalar)}"
        for scalar in scalars
        if scalar_width(scalar) < 32
    ]


def _symbol(address: Operation) -> str:
    return address.attr("variable", ir.SymbolRefAttr).root


def _as_array(variable: Operation) -> _Array | None:
    pointer = pointer_of(variable)
    block = pointer.pointee
    if not isinstance(block, StructType) or len(block.members) != 1:
        return None
    (array,) = block.members
    if not isinstance(array, RuntimeArrayType) or not NUMBERS.accepts(array.element):
        return None
    decorations = {k: v for k, v in variable.attributes.items() if k not in _MAY_DIFFER}
    declaration = pointer.storage_class, block.replace(members=(), name=None), decorations
    return _Array(variable, array.element, array.stride or _size(array.element), declaration)


def _choose(arrays: list[_Array]) -> _Array | None:
    """The one with the shortest vectors, or without any vectors the one with the least scalars."""
    first, *others = arrays
    if any(other.declaration != first.declaration for other in others):
        return None
    vectors = [array for array in arrays if isinstance(array.element, ir.VectorType)]
    kept = min(vectors or arrays, key=lambda a: (_size(a.element), _scalar_size(a.element)))
    if all(pointer_of(other.variable) is pointer_of(first.variable) for other in others):
        return kept
    has_gaps = kept.stride != _size(kept.element)  # Then it cannot reach all that the others can.
    unit = _scalar_size(kept.element)
    fits = all(a.stride % unit == 0 and _size(a.element) % unit == 0 for a in arrays)
    return kept if fits and not has_gaps else None


def _can_redirect(address: Operation, alias: _Array, kept: _Array) -> bool:
    if pointer_of(alias.variable) is pointer_of(kept.variable):
        return True
    unit = _scalar_size(kept.element)
    for chain in address.result.users:
        if chain.name != "spirv.AccessChain" or len(chain.group("indices")) < 2:
            return False
        accessed = _accessed_type(chain, alias)
        if accessed is _piece_type(accessed, alias, kept):
            continue  # The new pointer has the same type, so any user will do, an atomic too.
        if _size(accessed) % unit or _scalar_size(accessed) > unit * _LONGEST_VECTOR:
            return False
        for user in chain.result.users:
            is_access = user.name in ("spirv.Load", "spirv.Store")
            if not is_access or user.operand("ptr") is not chain.result:
                return False
            if "alignment" in user.attributes:
                return False
    return True


def _accessed_type(chain: Operation, alias: _Array) -> Type:
    """A chain's indices are the member, the element, and perhaps the component."""
    return alias.element if len(chain.group("indices")) == 2 else ir.element_type(alias.element)


def _piece_type(accessed: Type, alias: _Array, kept: _Array) -> Type:
    """Whole elements of the kept array for a vector that consists of such; else its scalars."""
    size = _size(kept.element)
    if isinstance(accessed, ir.VectorType) and _size(accessed) % size == alias.stride % size == 0:
        return kept.element
    return ir.element_type(kept.element)


def _redirect(address: Operation, rewriter: PatternRewriter, alias: _Array, kept: _Array) -> None:
    base = spirv.address_of(rewriter, kept.variable)
    if base.type is address.result.type:
        rewriter.replace(address, [base])
        return
    for chain in list(address.result.users):
        accessed = _accessed_type(chain, alias)
        pointers = _piece_pointers(chain, base, alias, kept)
        if accessed is _piece_type(accessed, alias, kept):
            rewriter.replace(chain, pointers)
            continue
        for access in list(chain.result.users):
            _access_pieces(access, pointers, _piece_type(accessed, alias, kept), rewriter)
        rewriter.erase(chain)
    rewriter.erase(address)


def _piece_pointers(chain: Operation, base: Value, alias: _Array, kept: _Array) -> list[Value]:
    builder, accessed = Builder.ahead_of(chain), _accessed_type(chain, alias)
    piece = _piece_type(accessed, alias, kept)
    member, index, *component = chain.group("indices")

    def scaled(number: Value, size: int) -> Value:
        factor = size // _size(piece)
        return number if factor == 1 else spirv.imul(builder, number, factor)

    # The position of the first piece, counted in pieces from the start of the array.
    first = scaled(index, alias.stride)
    if component:
        within = _converted(builder, component[0], index.type)
        first = spirv.iadd(builder, first, scaled(within, _size(accessed)))
    pointers = []
    for number in range(_size(accessed) // _size(piece)):
        indices = [spirv.iadd(builder, first, number) if number else first]
        if piece is not kept.element:
            count = spirv.constant(builder, lane_count(kept.element), index.type)
            indices = [divide(builder, indices[0], count) for divide in (spirv.sdiv, spirv.smod)]
        pointers.append(spirv.access_chain(builder, base, [member, *indices]))
        assert pointers[-1].op
        pointers[-1].op.attributes |= chain.attributes
    return pointers


def _converted(builder: Builder, integer: Value, type_: Type) -> Value:
    if scalar_width(integer.type) != scalar_width(type_):
        return builder.value("spirv.SConvert", [integer], type_)
    return _bitcast(builder, integer, type_)


def _access_pieces(
    access: Operation, pointers: list[Value], piece: Type, rewriter: PatternRewriter
) -> None:
    builder = Builder.ahead_of(access)
    if access.name == "spirv.Load":
        pieces = [spirv.load(builder, pointer, **access.attributes) for pointer in pointers]
        rewriter.replace(access, [_join(builder, pieces, access.result.type)])
    else:
        pieces = _split(builder, access.operand("value"), piece)
        for pointer, value in zip(pointers, pieces, strict=True):
            spirv.store(builder, pointer, value, **access.attributes)
        rewriter.erase(access)


def _bitcast(builder: Builder, value: Value, type_: Type) -> Value:
    return value if value.type is type_ else spirv.bitcast(builder, value, type_)


def _of_size(size: int, like: Type) -> Type:
    """A vector of `size` bytes with the components of `like`, or one such component."""
    scalar = ir.element_type(like)
    return scalar if size == _size(scalar) else ir.VectorType((size // _size(scalar),), scalar)


def _concatenated(builder: Builder, parts: list[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    type_ = _of_size(len(parts) * _size(parts[0].type), parts[0].type)
    return spirv.composite_construct(builder, parts, type_)


def _grouped(builder: Builder, values: list[Value], type_: Type) -> list[Value]:
    """Joins neighbours into values of `type_`, whose size is a multiple of theirs."""
    count = _size(type_) // _size(values[0].type)
    groups = [values[start : start + count] for start in range(0, len(values), count)]
    return [_bitcast(builder, _concatenated(builder, group), type_) for group in groups]


def _join(builder: Builder, pieces: list[Value], type_: Type) -> Value:
    """Four i16 make a vector<2xf32> in pairs. Two vector<4xf16> make a vector<4xf32> singly."""
    size = max(_size(pieces[0].type), _scalar_size(type_))
    return _concatenated(builder, _grouped(builder, pieces, _of_size(size, type_)))


def _components(builder: Builder, value: Value) -> list[Value]:
    if not isinstance(value.type, ir.VectorType):
        return [value]
    return [spirv.composite_extract(builder, value, index) for index in range(value.type.count)]


def _split(builder: Builder, value: Value, piece: Type) -> list[Value]:
    """The reverse of `_join`."""
    if _size(value.type) == _size(piece):
        return [_bitcast(builder, value, piece)]
    scalars = _components(builder, value)
    if _scalar_size(value.type) > _size(piece):
        narrower = _of_size(_scalar_size(value.type), piece)
        vectors = [spirv.bitcast(builder, scalar, narrower) for scalar in scalars]
        scalars = [part for vector in vectors for part in _components(builder, vector)]
    return _grouped(builder, scalars, piece)
