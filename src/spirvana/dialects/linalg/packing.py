"""`linalg.pack` and `linalg.unpack`."""

from spirvana.dialects.common import checks, views
from spirvana.dialects.common.syntax import mixed_list
from spirvana.ir import DYNAMIC, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import I64_ARRAY
from spirvana.ir.constraints import TENSOR, element_of


def _verify(op: Operation) -> None:
    plain, packed = checks.shaped(op, "source"), checks.shaped(op, "dest")
    if op.name == "linalg.unpack":
        plain, packed = packed, plain
    checks.check_same_element(op, plain, packed)
    axes = op.ints("inner_dims_pos")
    checks.check_mixed(op, "inner_tiles", "static_inner_tiles", len(axes))
    views.check_sizes(op, "static_inner_tiles")
    tiles = views.as_shape(op.ints("static_inner_tiles"))
    if 0 in tiles or len(set(axes) & set(range(plain.rank))) < len(axes):
        raise op.invalid(f"needs positive tiles for distinct dimensions of {plain}")
    order = op.ints("outer_dims_perm") if "outer_dims_perm" in op.attributes else ()
    order = order or tuple(range(plain.rank))
    checks.check_permutation(op, order, plain.rank)
    outer = list(plain.shape)
    must_divide = op.name == "linalg.pack" and not op.group("padding_value")
    for axis, tile in zip(axes, tiles, strict=True):
        if must_divide and DYNAMIC not in (outer[axis], tile) and outer[axis] % tile:
            raise op.invalid(f"needs a padding_value, since {tile} does not divide {outer[axis]}")
        outer[axis] = DYNAMIC if DYNAMIC in (outer[axis], tile) else -(-outer[axis] // tile)
    shape = (*(outer[axis] for axis in order), *tiles)
    if not checks.compatible(shape, packed.shape):
        raise op.invalid(f"needs the packed type {packed.replace(shape=shape)}, not {packed}")


def define(dialect: Dialect) -> None:
    padding = "{? padding_value({padding_value} : {padding_value:type})}"
    for name, operands, syntax in [
        ("pack", {"padding_value?": element_of("source")}, padding),
        ("unpack", {}, ""),
    ]:
        dialect.op(
            name,
            operands={"source": TENSOR, "dest": TENSOR, **operands, "inner_tiles*": INDEX},
            results={"result": "dest"},
            attributes={
                "outer_dims_perm": I64_ARRAY.optional(),
                "inner_dims_pos": I64_ARRAY,
                "static_inner_tiles": I64_ARRAY,
            },
            traits=[Trait.PURE],
            syntax="{source}" + syntax + "{? outer_dims_perm = {outer_dims_perm}} "
            "inner_dims_pos = {inner_dims_pos} inner_tiles = {tiles} into {dest}{attrs} "
            ": {source:type} -> {dest:type}",
            directives={"tiles": mixed_list("inner_tiles", "static_inner_tiles")},
            verify=_verify,
        )
