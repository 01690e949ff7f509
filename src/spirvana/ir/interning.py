"""Immutable records of which only one copy exists, so that equality is identity."""

from typing import Any, ClassVar, Self, dataclass_transform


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
        # The table also knows the short argument lists that it has seen, with defaults left out.
        instance: Self | None = None if named else cls._instances.get(values)
        if instance is None:
            instance = cls._intern(values, dict(named))
            if not named:
                cls._instances[values] = instance
        return instance

    @classmethod
    def _intern(cls, values: tuple[Any, ...], named: dict[str, Any]) -> Self:
        rest = cls._fields[len(values) :]
        values += tuple([named.pop(name) if name in named else getattr(cls, name) for name in rest])
        if named:
            raise TypeError(f"{cls.__name__} has no field {next(iter(named))}")
        fresh = object.__new__(cls)
        vars(fresh).update(zip(cls._fields, values, strict=True))
        instance: Self = cls._instances.setdefault(values, fresh)
        return instance

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def replace(self, **changes: Any) -> Self:
        """The record that differs from this one in the given fields."""
        return type(self)(**self.fields() | changes)

    def __repr__(self) -> str:
        if type(self).__str__ is object.__str__:
            return f"{type(self).__name__}{tuple(getattr(self, name) for name in self._fields)}"
        return str(self)
