"""Turns the argument for one binding into its descriptors, each backed by a buffer."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from spirvana import plan
from spirvana.binary.reflection import DeclaredBinding
from spirvana.errors import InvalidError
from spirvana.plan.descriptors import Sampler
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.host_arrays import as_array
from spirvana.runtime.shaders.images import image_of


class Descriptor(NamedTuple):
    binding: plan.Binding
    array: Any
    """None for a sampler."""
    least_size: int


def default_sampler(bindings: Iterable[DeclaredBinding]) -> Sampler:
    """One that suits all of these images. Integers cannot be filtered linearly."""
    dtypes = {x.image.dtype for x in bindings if x.used and x.image and not x.image.is_storage}
    return Sampler("nearest" if dtypes & {"i32", "ui32"} else "linear")


def descriptors_of(
    declared: DeclaredBinding, what: str, value: Any, default: Sampler
) -> list[Descriptor]:
    """A binding that the entry point does not use has none, and takes any argument."""
    if not declared.used:
        return []
    if declared.descriptor_kind == "sampler":
        value = _with_default(declared, value, default)
    if not declared.is_array:
        return [_descriptor(declared, 0, what, value)]
    has_length = isinstance(value, list) and value and declared.count in (0, len(value))
    if not has_length:
        got = f"a list of {len(value)}" if isinstance(value, list) else type(value).__name__
        raise InvalidError(
            f"{what} is an array of descriptors: expected a list of "
            f"{declared.count or 'one or more'}, got {got}"
        )
    return [_descriptor(declared, at, f"{what}[{at}]", each) for at, each in enumerate(value)]


def _with_default(declared: DeclaredBinding, value: Any, default: Sampler) -> Any:
    """One sampler may stand for a whole array of them."""
    if not declared.is_array:
        return default if value is None else value
    samplers = value if isinstance(value, list) else [value] * max(declared.count, 1)
    return [default if each is None else each for each in samplers]


def _descriptor(declared: DeclaredBinding, element: int, what: str, value: Any) -> Descriptor:
    kind = declared.descriptor_kind
    binding = plan.Binding(
        declared.set, declared.binding, declared.reads, declared.writes, kind, element=element
    )
    if kind == "sampler":
        return Descriptor(binding.replace(sampler=_sampler(what, value)), None, 0)
    sampler = None
    if kind == "combined_image_sampler" and isinstance(value, tuple) and len(value) == 2:
        value, sampler = value[0], _sampler(what, value[1])
    if value is None or isinstance(value, list | tuple | Sampler):
        raise InvalidError(f"{what}: expected an array, got {type(value).__name__}")
    array = value if isinstance(value, DeviceArray) else as_array(value, what)
    if declared.image is None:
        if array.nbytes < declared.size:
            raise InvalidError(
                f"{what}: expected a buffer of at least {declared.size} bytes, "
                f"got {array.nbytes} bytes"
            )
        return Descriptor(binding, array, declared.size)
    image = image_of(what, declared.image, array.dtype, array.shape)
    if kind == "combined_image_sampler":
        holds_integers = image.numeric in ("uint", "sint")
        if holds_integers and sampler and sampler.filter != "nearest":
            raise InvalidError(f"{what} holds integers, so its sampler's filter must be 'nearest'")
        sampler = sampler or default_sampler([declared])
    return Descriptor(binding.replace(image=image, sampler=sampler), array, array.nbytes)


def _sampler(what: str, value: Any) -> Sampler:
    if not isinstance(value, Sampler):
        raise InvalidError(f"{what}: expected a spirvana.Sampler, got {type(value).__name__}")
    value.check()
    return value
