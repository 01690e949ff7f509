"""Immutable records of which only one copy exists, so that equality is identity."""

from typing import Any, ClassVar, Self, cast, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Interned:
    """Declare fields as in a dataclass. Their values must be hashable."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _instances: ClassVar[dict[tuple[Any, ...], Any]]

    def __init_subclass__(cls) -> None:
        own = [name for name, hint in cls.__annotations__.items() if "ClassVar" not in str(hint)]
        cls._fields = (*cls._fields, *own)
        cls._instances = {}

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if len(values) < len(cls._fields):
            rest = cls._fields[len(values) :]
            values += tuple(
                named.pop(name) if name in named else getattr(cls, name) for name in rest
            )
        if named:
            raise TypeError(f"{cls.__name__} has no field {next(iter(named))}")
        instance = cls._instances.get(values)
        if instance is None:
            fresh = object.__new__(cls)
            vars(fresh).update(zip(cls._fields, values, strict=True))
            instance = cls._instances.setdefault(values, fresh)
        return cast("Self", instance)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def replace(self, **changes: Any) -> Self:
        """The record that differs from this one in the given fields."""
        return type(self)(**self.fields() | changes)

    def __repr__(self) -> str:
        if type(self).__str__ is object.__str__:
            return f"{type(self).__name__}{tuple(getattr(self, name) for name in self._fields)}"
        return str(self)
