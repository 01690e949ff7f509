"""Images, and the instructions of the geometry and mesh stages."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects.spirv.constraints import (
    FLOAT,
    FLOAT32,
    FLOATS,
    INTEGER,
    INTEGERS,
    NUMBERS,
    POINTER,
    TYPE,
    integers,
    lane_count,
    quoted,
    vector_of,
)
from spirvana.dialects.spirv.enums import enumerants_of, spelling
from spirvana.dialects.spirv.ops.common import PURE, REMOVABLE, OpFamily
from spirvana.dialects.spirv.types import ImageType, PointerType, SampledImageType
from spirvana.ir import NONE, Operation, Trait, Value, element_type
from spirvana.ir.constraints import Constraint, Derived, either, instance_of

if TYPE_CHECKING:
    from collections.abc import Sequence

family = OpFamily()

_IMAGE = instance_of("an image", ImageType)
_SAMPLED_IMAGE = instance_of("a sampled image", SampledImageType)
_NUMBER = Constraint("an integer or float", either(INTEGER, FLOAT).accepts)
_TEXEL = vector_of(_NUMBER, (4,))
_MIPMAPPED = ("1D", "2D", "3D", "Cube")
_ALL_DIMS = (*_MIPMAPPED, "Rect", "Buffer", "SubpassData", "TileImageDataEXT")
_SIZE_COMPONENTS = {"1D": 1, "Buffer": 1, "2D": 2, "Cube": 2, "Rect": 2, "3D": 3}
_NEEDS_SAMPLER = 1


def _image_of(op: Operation) -> ImageType:
    type_ = op.operands[0].type
    return type_.image if isinstance(type_, SampledImageType) else op.operands[0].type_as(ImageType)


class _Access(NamedTuple):
    """What an instruction asks of its image."""

    barred_dims: tuple[str, ...] = ()
    needs_sampler: bool | None = None
    allows_multisampling: bool = False

    def check(self, op: Operation) -> None:
        image = _image_of(op)
        if self.needs_sampler not in (None, image.sampled == _NEEDS_SAMPLER):
            must = "must" if self.needs_sampler else "must not"
            raise op.invalid(f"image {must} be marked NeedSampler")
        if image.dim in self.barred_dims:
            raise op.invalid(f"image cannot have the Dim {spelling('Dim', image.dim)}")
        if image.multisampled and not self.allows_multisampling:
            raise op.invalid("image must be SingleSampled")
        role, texel = ("result", op.result) if op.results else ("texel", op.operands[2])
        if image.sampled_type not in (NONE, element_type(texel.type)):
            raise op.invalid(f"{role} must be made of the sampled type {image.sampled_type}")


def _check_image_operands(op: Operation) -> None:
    arguments = list(op.group("operand_arguments"))
    mask = op.attributes.get("image_operands")
    if arguments and not mask:
        raise op.invalid("has further arguments, but no image operands that say what they are")
    chosen = enumerants_of(mask) if mask else ()
    names = [enumerant.name for enumerant in chosen]
    if "ExplicitLod" in op.name and not {"Lod", "Grad"} & {*names}:
        raise op.invalid("needs the image operand Lod or Grad")
    if "Lod" in names and "Grad" in names:
        raise op.invalid("cannot have both of the image operands Lod and Grad")
    for name, _, parameters, *_ in chosen:
        taken, arguments = arguments[: len(parameters)], arguments[len(parameters) :]
        if name.startswith("MakeTexel"):  # Its scope is an attribute.
            arguments = taken + arguments
        elif len(taken) < len(parameters):
            raise op.invalid(f"image operand {name} needs {len(parameters)} arguments")
        elif name in ("Bias", "Lod"):
            _check_level(op, name, taken[0])
        elif name == "Grad":
            _check_gradients(op, taken)
    if arguments:
        raise op.invalid("has more arguments than its image operands take")


def _check_level(op: Operation, name: str, level: Value) -> None:
    is_fetch = op.name == "spirv.ImageFetch"
    if name == "Bias" and "ImplicitLod" not in op.name:
        raise op.invalid("cannot have Bias, which is for implicit-lod instructions")
    if name == "Lod" and not (is_fetch or "ExplicitLod" in op.name):
        raise op.invalid("cannot have Lod, which is for explicit-lod and fetch instructions")
    scalar = INTEGER if is_fetch else FLOAT
    if not scalar.accepts(level.type):
        raise op.invalid(f"image operand {name} must be {scalar.description}, not {level.type}")
    image = _image_of(op)
    if image.dim not in _MIPMAPPED or image.multisampled:
        raise op.invalid(f"with {name} needs a SingleSampled image of Dim 1D, 2D, 3D or Cube")


def _check_gradients(op: Operation, gradients: Sequence[Value]) -> None:
    if "ExplicitLod" not in op.name:
        raise op.invalid("cannot have Grad, which is for explicit-lod instructions")
    count = lane_count(op.operands[1].type) - _image_of(op).arrayed
    for gradient in gradients:
        if not FLOATS.accepts(gradient.type):
            raise op.invalid(f"arguments of Grad must be made of floats, not {gradient.type}")
        if lane_count(gradient.type) != count:
            raise op.invalid(f"arguments of Grad need {count} components, as the coordinate has")


_SAMPLING = _Access(("Buffer",))
_GATHER = _Access(tuple(dim for dim in _ALL_DIMS if dim not in ("2D", "Cube", "Rect")))
for _name, _access, _image, _coordinate, _third, _result in (
    ("DrefGather", _GATHER, _SAMPLED_IMAGE, FLOATS, {"dref": FLOAT32}, _TEXEL),
    ("SampleExplicitLod", _SAMPLING, _SAMPLED_IMAGE, NUMBERS, {}, _TEXEL),
    ("SampleImplicitLod", _SAMPLING, _SAMPLED_IMAGE, FLOATS, {}, _TEXEL),
    ("SampleProjDrefImplicitLod", _SAMPLING, _SAMPLED_IMAGE, NUMBERS, {"dref": FLOAT32}, _NUMBER),
    ("Fetch", _Access(("Cube",), True, True), _IMAGE, INTEGERS, {}, _TEXEL),
    ("Read", _Access((), False, True), _IMAGE, NUMBERS, {}, NUMBERS),
    ("Write", _Access(("SubpassData",), False, True), _IMAGE, NUMBERS, {"texel": NUMBERS}, None),
):
    _operands = {"image": _image, "coordinate": _coordinate, **_third}
    family.define(
        f"Image{_name}",
        _access.check,
        _check_image_operands,
        operands={**_operands, "operand_arguments*": TYPE},
        results={"result": _result} if _result else {},
        attributes={"image_operands": quoted("ImageOperands").optional()},
        traits=REMOVABLE if _result else (),
        syntax=", ".join(f"{{{name}}}" for name in _operands)
        + "{? [{image_operands}]}{?, {operand_arguments}}{attrs} : "
        + ", ".join(f"{{{name}:type}}" for name in _operands)
        + "{?, {operand_arguments:type}}"
        + (" -> {result:type}" if _result else ""),
    )

family.define(
    "Image",
    operands={"sampled_image": _SAMPLED_IMAGE},
    results={"result": Derived(lambda known: getattr(known["sampled_image"], "image", None))},
    traits=PURE,
    syntax="{sampled_image}{attrs} : {sampled_image:type}",
)


def _check_size_query(op: Operation) -> None:
    image = _image_of(op)
    if image.dim not in _SIZE_COMPONENTS:
        raise op.invalid(f"image cannot have the Dim {image.dim}")
    if image.dim in _MIPMAPPED and image.sampled == _NEEDS_SAMPLER and not image.multisampled:
        raise op.invalid("image of this Dim must be MultiSampled, or not marked NeedSampler")
    count = _SIZE_COMPONENTS[image.dim] + image.arrayed
    if lane_count(op.result.type) != count:
        raise op.invalid(f"result must have {count} components, not {lane_count(op.result.type)}")


family.define(
    "ImageQuerySize",
    _check_size_query,
    operands={"image": _IMAGE},
    results={"result": INTEGERS},
    traits=PURE,
    syntax="{image}{attrs} : {image:type} -> {result:type}",
)


def _check_payload(op: Operation) -> None:
    for payload in op.group("payload"):
        if payload.type_as(PointerType).storage_class != "TaskPayloadWorkgroupEXT":
            raise op.invalid("payload must have the storage class TaskPayloadWorkgroupEXT")


_COUNT = integers((32,), signed=False)
family.define("EmitVertex EndPrimitive", syntax="{attrs}")
family.define(
    "EXT.EmitMeshTasks",
    _check_payload,
    operands={"x": _COUNT, "y": _COUNT, "z": _COUNT, "payload?": POINTER},
    traits=[Trait.TERMINATOR],
    syntax="{x}, {y}, {z}{?, {payload}}{attrs} : {x:type}, {y:type}, {z:type}{?, {payload:type}}",
)
family.define(
    "EXT.SetMeshOutputs",
    operands={"vertex_count": _COUNT, "primitive_count": _COUNT},
    syntax="{vertex_count}, {primitive_count}{attrs} : {vertex_count:type}, {primitive_count:type}",
)
