"""Frozen dataclasses that cost nothing to define. Every layer may import this module.

`dataclasses` takes 15 ms to import and a millisecond to write each class's methods, which was a
fifth of a cold compilation.

Which kind of record to use: `Interned` for the IR's types and attributes; `NamedTuple` for small
values; `Record` where a tuple will not do, in code that a compilation or a saved program loads; and
`dataclasses` only in modules that neither loads.
"""

from typing import Any, ClassVar, Self, dataclass_transform


class _DataclassFields:
    """Lets `dataclasses.replace` and its kin take a record; only their callers pay for it.

    `Target` is public, and programs call `dataclasses.replace` on it.
    """

    def __get__(self, instance: object, owner: type["Record"]) -> Any:
        import dataclasses

        plain = type("Plain", (), {"__annotations__": owner.__annotations__, **owner.defaults})
        owner.__dataclass_fields__ = vars(dataclasses.dataclass(plain))["__dataclass_fields__"]
        return owner.__dataclass_fields__


@dataclass_transform(frozen_default=True)
class Record:
    """Declare fields in a direct subclass, as in a dataclass. Records compare by value."""

    fields: ClassVar[tuple[str, ...]]
    defaults: ClassVar[dict[str, Any]]
    __dataclass_fields__: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        cls.fields = cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[attr-defined, misc]
        cls.defaults = {name: vars(cls)[name] for name in cls.fields if name in vars(cls)}
        cls.__dataclass_fields__ = _DataclassFields()

    def __init__(self, *values: Any, **named: Any) -> None:
        state = vars(self)
        state.update(zip(self.fields, values, strict=False))
        for name in self.fields[len(values) :]:
            if name not in named and name not in self.defaults:
                raise TypeError(f"{type(self).__name__} needs a value for '{name}'")
            state[name] = named.pop(name) if name in named else self.defaults[name]
        if named or len(values) > len(self.fields):
            raise TypeError(f"{type(self).__name__} takes each of {self.fields} once, and no more")

    def replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot change; use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        shown = (
            f"{name}=<{len(value)} bytes>" if isinstance(value, bytes) else f"{name}={value!r}"
            for name, value in vars(self).items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"
