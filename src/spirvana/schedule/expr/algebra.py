"""Hash-consed expressions, and the algebra of those of type `index`.

An index is a polynomial over atoms: loop variables, sizes, quotients, remainders, and any other
expression of type `index`. Ranges of variables let quotients and remainders cancel, which is what
folds a chain of reshapes into one offset and shows when neighbouring elements are adjacent.

    %flat = tensor.collapse_shape %x [[0, 1]] : tensor<6x8xf32> into tensor<48xf32>
    %y = tensor.expand_shape %flat [[0, 1]] output_shape [12, 4] : ... into tensor<12x4xf32>

Element `[i, j]` of `%y` is `x[(4*i + j) // 8, (4*i + j) % 8]`. Since `j < 4`, `_divmod` makes that
`x[i // 2, i % 2 * 4 + j]`. Its offset is `i // 2 * 8 + i % 2 * 4 + j`, which `_merge_digits` makes
`4*i + j` again: no division is left, and four steps of `j` are seen to be one aligned vector.

Equal expressions are one object, so `is` compares them. The algebra is that of all integers;
`wide_indices` sees to it that a kernel's 32 bits give the same results.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

from spirvana.ir import INDEX, Type

Terms = dict[tuple["Expr", ...], int]
"""Coefficients by monomial; `()` is the constant term."""

F = TypeVar("F", bound=Callable[..., Any])

_TABLE: ContextVar[dict[Any, Any]] = ContextVar("expressions")


@contextmanager
def expression_scope() -> Iterator[None]:
    """Expressions live, and equal ones are identical, for the length of this `with`."""
    token = _TABLE.set({})
    try:
        yield
    finally:
        _TABLE.reset(token)


def remembered(function: F) -> F:
    """Keeps the results of a pure function of expressions for as long as those live."""

    @wraps(function)
    def recall(*args: Any) -> Any:
        table, key = _TABLE.get(), (function, *args)
        result = table.get(key)
        if result is None:
            result = table[key] = function(*args)
        return result

    return cast(F, recall)


class Expr:
    """`free` holds the variables that it depends on; `on_host`, whether the host can compute it."""

    __slots__ = ("args", "bounds", "data", "free", "on_host", "serial", "type")
    host_computable: ClassVar[bool] = True
    args: tuple[Expr, ...]
    bounds: tuple[Expr | None, Expr | None] | None
    data: object  # Each subclass says what it holds.
    free: frozenset[Var]
    on_host: bool
    serial: int
    type: Type

    def __new__(cls, type_: Type, args: tuple[Expr, ...] = (), data: object = None) -> Self:
        table, key = _TABLE.get(), (cls, type_, args, data)
        self: Self | None = table.get(key)
        if self is None:
            self = table[key] = object.__new__(cls)
            self.type, self.args, self.data = type_, args, data
            self.serial, self.bounds = len(table), None
            self.on_host = cls.host_computable and all([arg.on_host for arg in args])
            self.free = self.find_free()
        return self

    def find_free(self) -> frozenset[Var]:
        return frozenset().union(*[arg.free for arg in self.args])

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        """The same operation on other arguments, simplified."""
        return type(self)(self.type, tuple(args), self.data)

    @property
    def terms(self) -> Terms:
        return {(self,): 1}

    @property
    def constant(self) -> int | None:
        return None

    @remembered
    def __add__(self, other: Expr | int) -> Expr:
        return _polynomial(_add(self.terms, index(other).terms))

    @remembered
    def __sub__(self, other: Expr | int) -> Expr:
        return _polynomial(_add(self.terms, index(other).terms, -1))

    @remembered
    def __mul__(self, other: Expr | int) -> Expr:
        return _polynomial(_multiply(self.terms, index(other).terms))

    def __floordiv__(self, other: Expr | int) -> Expr:
        return _divmod(self, index(other))[0]

    def __mod__(self, other: Expr | int) -> Expr:
        return _divmod(self, index(other))[1]


class Var(Expr):
    """A variable. One of type `index` with an argument ranges from 0 to below that extent.

    `data` only tells it from other variables of the same range.
    """

    __slots__ = ()
    host_computable = False

    def find_free(self) -> frozenset[Var]:
        return super().find_free() | {self}

    @property
    def extent(self) -> Expr:
        return self.args[0]


class Size(Expr):
    """A host value that is known not to be negative: its expression, or its number in a job."""

    __slots__ = ()
    data: Expr | int


class Sum(Expr):
    """A polynomial other than a single atom. `data` holds its terms, and `args` its atoms."""

    __slots__ = ()
    data: tuple[tuple[tuple[Expr, ...], int], ...]

    @property
    def terms(self) -> Terms:
        return dict(self.data)

    @property
    def constant(self) -> int | None:
        return None if self.args else int(self.data[0][1]) if self.data else 0

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        atoms = dict(zip(self.args, args, strict=True))
        total: Terms = {}
        for monomial, coefficient in self.data:
            term: Terms = {(): coefficient}
            for atom in monomial:
                term = _multiply(term, atoms[atom].terms)
            total = _add(total, term)
        return _polynomial(total)


class Div(Expr):
    """Rounds down. The divisor is positive wherever the result is used."""

    __slots__ = ()

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return args[0] // args[1]


class Mod(Expr):
    __slots__ = ()

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return args[0] % args[1]


class Clamp(Expr):
    __slots__ = ()

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return clamp(args[0], args[1])


def index(value: Expr | int) -> Expr:
    if isinstance(value, Expr):
        return value
    return Sum(INDEX, (), (((), value),) if value else ())


def variable(extent: Expr | int) -> Var:
    return Var(INDEX, (index(extent),), object())


def clamp(position: Expr, extent: Expr) -> Expr:
    """`min(position, extent - 1)`, for a position that is not negative and a positive extent."""
    if is_nonnegative(extent - position - 1):
        return position
    if is_nonnegative(position - extent + 1):
        return extent - 1
    return Clamp(INDEX, (position, extent))


def product(factors: Iterable[Expr]) -> Expr:
    return math.prod(factors, start=index(1))


def ceil_div(value: Expr, divisor: Expr | int) -> Expr:
    return (value + divisor - 1) // divisor


def is_multiple(value: Expr, factor: int) -> bool:
    return all(coefficient % factor == 0 for coefficient in value.terms.values())


def linearize(indices: Sequence[Expr], shape: Sequence[Expr]) -> Expr:
    offset = index(0)
    for position, size in zip(indices, shape, strict=True):
        offset = offset * size + position
    return offset


def delinearize(offset: Expr, shape: Sequence[Expr]) -> list[Expr]:
    indices = []
    for axis, size in reversed(list(enumerate(shape))):
        is_outermost = all(outer.constant == 1 for outer in shape[:axis]) and size.constant != 1
        offset, position = (index(0), offset) if is_outermost else _divmod(offset, size)
        indices.append(position)
    return indices[::-1]


@remembered
def is_nonnegative(value: Expr) -> bool:
    """Whether that can be proved."""
    low = bounds(value)[0]
    return low is not None and all(
        coefficient > 0 and all(map(_is_nonnegative_atom, monomial))
        for monomial, coefficient in low.terms.items()
    )


def bounds(value: Expr) -> tuple[Expr | None, Expr | None]:
    """The least and the greatest value, free of variables, where they are known."""
    if not value.free:
        return value, value
    if value.bounds is None:
        value.bounds = _sum_bounds(value) if isinstance(value, Sum) else _atom_bounds(value)
    return value.bounds


def _is_nonnegative_atom(atom: Expr) -> bool:
    return isinstance(atom, Size | Mod | Clamp) or (
        isinstance(atom, Div) and is_nonnegative(atom.args[0])
    )


def _atom_bounds(atom: Expr) -> tuple[Expr | None, Expr | None]:
    if isinstance(atom, Var | Mod | Clamp) and atom.args:
        limit = bounds(atom.args[-1])[1]
        if isinstance(atom, Clamp) and atom.args[0].constant is not None:
            return index(0), atom.args[0]
        return index(0), None if limit is None else limit - 1
    if isinstance(atom, Div) and not atom.args[1].free:
        numerator, divisor = atom.args
        low, high = (None if end is None else end // divisor for end in bounds(numerator))
        top = bounds(numerator)[1]
        if top is not None and ((top + 1) % divisor).constant == 0:
            high = (top + 1) // divisor - 1
        return low, high
    return None, None


def _sum_bounds(value: Expr) -> tuple[Expr | None, Expr | None]:
    def end(upper: bool) -> Expr | None:
        total: Terms = {}
        for monomial, coefficient in value.terms.items():
            varies = any(atom.free for atom in monomial)
            if varies and len(monomial) > 1 and not all(map(is_nonnegative, monomial)):
                return None
            term: Terms = {(): coefficient}
            for atom in monomial:
                low, high = bounds(atom)
                # A negative coefficient turns the atom's least value into the term's greatest.
                bound = high if upper == (coefficient > 0) else low
                if bound is None:
                    return None
                term = _multiply(term, bound.terms)
            total = _add(total, term)
        return _polynomial(total)

    return end(upper=False), end(upper=True)


def _add(left: Terms, right: Terms, scale: int = 1) -> Terms:
    total = dict(left)
    for monomial, coefficient in right.items():
        total[monomial] = total.get(monomial, 0) + scale * coefficient
    return total


def _multiply(left: Terms, right: Terms) -> Terms:
    total: Terms = {}
    for first, a in left.items():
        for second, b in right.items():
            monomial = first + second
            if first and second:
                monomial = tuple(sorted(monomial, key=lambda atom: atom.serial))
            total[monomial] = total.get(monomial, 0) + a * b
    return total


def _rank(term: tuple[tuple[Expr, ...], int]) -> tuple[int, list[int]]:
    return len(term[0]), [atom.serial for atom in term[0]]


def _polynomial(terms: Terms) -> Expr:
    return _normalized(tuple([term for term in terms.items() if term[1]]))


@remembered
def _normalized(terms: tuple[tuple[tuple[Expr, ...], int], ...]) -> Expr:
    kept = sorted(terms, key=_rank)
    if len(kept) == 1 and kept[0][1] == 1 and len(kept[0][0]) == 1:
        return kept[0][0][0]
    atoms = tuple({atom: None for monomial, _ in kept for atom in monomial})
    remainders = [atom for atom in atoms if isinstance(atom, Mod)]
    if remainders and len(kept) > 1 and (merged := _merge_digits(dict(kept), remainders)):
        return _polynomial(merged)
    return Sum(INDEX, atoms, tuple(kept))


def _without(monomial: tuple[Expr, ...], atoms: Iterable[Expr]) -> tuple[Expr, ...] | None:
    rest = list(monomial)
    for atom in atoms:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def _merge_digits(terms: Terms, remainders: Sequence[Mod]) -> Terms | None:
    """`x % d + x // d * d` is `x`, and `x % d + x // d % e * d` is `x % (d * e)`."""
    for low in remainders:
        whole, divisor = low.args
        quotient = whole // divisor
        digits = [quotient, *(other for other in remainders if other.args[0] is quotient)]
        for monomial, coefficient in terms.items():
            rest = _without(monomial, [low])
            if rest is None:
                continue
            scale: Terms = {rest: coefficient}
            for high in digits:
                partner = _multiply(_multiply(scale, divisor.terms), high.terms)
                if partner and all(terms.get(key) == value for key, value in partner.items()):
                    merged = whole if high is quotient else whole % (divisor * high.args[1])
                    others = _add(terms, _add(partner, {monomial: coefficient}), -1)
                    return _add(others, _multiply(scale, merged.terms))
    return None


def _split(value: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """Some `q` and `r` with `value = q * divisor + r`, taking out all terms that divide evenly."""
    leading, factor = max(divisor.terms.items(), key=_rank)
    whole: Terms = {}
    for monomial, coefficient in value.terms.items():
        rest = _without(monomial, leading)
        if rest is not None and (coefficient % factor == 0 or not monomial):
            whole[rest] = coefficient // factor
    return _polynomial(whole), _polynomial(_add(value.terms, _multiply(whole, divisor.terms), -1))


def _is_below(value: Expr, limit: Expr) -> bool:
    return value.constant == 0 or (is_nonnegative(value) and is_nonnegative(limit - value - 1))


def _common_factors(value: Expr, divisor: Expr) -> list[Expr]:
    if len(divisor.terms) > 1:
        return []
    ((atoms, factor),) = divisor.terms.items()
    found: dict[tuple[tuple[Expr, ...], int], None] = {}
    for monomial, coefficient in value.terms.items():
        shared = tuple(atom for atom in dict.fromkeys(atoms) if atom in monomial)
        found[shared, math.gcd(factor, coefficient)] = None
    ordered = sorted(found, key=lambda term: (len(term[0]), term[1]), reverse=True)
    factors = [_polynomial({monomial: coefficient}) for monomial, coefficient in ordered]
    return [common for common in factors if common.constant != 1 and common is not divisor]


@remembered
def _divmod(value: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """The quotient and the remainder, with as little as possible left to divide at run time.

    With `j < 4`, the steps below are, in order:

        (8*i + j) // 4   is 2*i      Terms that divide evenly come out, and the rest is too small.
        (4*i + j) // 8   is i // 2   A common factor cancels, if what it leaves is below it.
        i // 2 // 3      is i // 6
        i % 12 // 4      is i // 4 % 3
    """
    if divisor.constant == 0:  # Only the indices of an empty tensor, which nothing evaluates.
        return index(0), index(0)
    whole, rest = _split(value, divisor)
    if _is_below(rest, divisor):
        return whole, rest
    is_monomial = len(divisor.terms) == 1
    if not is_monomial or (is_nonnegative(value) and not is_nonnegative(rest)):
        whole, rest = index(0), value
    for common in _common_factors(rest, divisor):
        upper, lower = _split(rest, common)
        if _is_below(lower, common):
            quotient, remainder = _divmod(upper, _split(divisor, common)[0])
            return whole + quotient, remainder * common + lower
    if isinstance(rest, Div):
        return whole + rest.args[0] // (rest.args[1] * divisor), Mod(INDEX, (rest, divisor))
    if isinstance(rest, Mod):
        ratio, leftover = _split(rest.args[1], divisor)
        if leftover.constant == 0:
            quotient, remainder = _divmod(rest.args[0], divisor)
            return whole + quotient % ratio, remainder
    return whole + Div(INDEX, (rest, divisor)), Mod(INDEX, (rest, divisor))
