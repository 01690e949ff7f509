"""Writes `linalg` and `tensor` ops, and computes each result with NumPy beside them.

Every element is a whole number that its type holds exactly, and so is every partial sum. Results
are therefore the same in any order of evaluation, and are compared for equality.
"""

import itertools
import math
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from support.scheduling import DTYPES, function, shaped

MOST_ELEMENTS = 40_000
LARGEST = {
    **{"i8": 127, "i16": 2**15 - 1, "i32": 2**31 - 1, "i64": 2**31 - 1},
    **{"bf16": 2**8, "f16": 2**11, "f32": 2**24, "f64": 2**31 - 1},
}
OPERATIONS = {  # For floats, for integers, and in NumPy.
    "add": ("addf", "addi", np.add),
    "sub": ("subf", "subi", np.subtract),
    "mul": ("mulf", "muli", np.multiply),
    "max": ("maximumf", "maxsi", np.maximum),
    "min": ("minnumf", "minsi", np.minimum),
}


class Unsuitable(Exception):
    """The op does not apply to these operands, or its result would not be exact."""


def demand(condition):
    if not condition:
        raise Unsuitable


class Size(NamedTuple):
    """`name` is its value in the IR, if it is dynamic."""

    value: int
    name: str | None = None

    def __str__(self):
        return self.name or str(self.value)


class Tensor(NamedTuple):
    name: str
    element: str
    sizes: tuple[Size, ...]
    array: np.ndarray

    @property
    def type(self):
        return type_of(self.sizes, self.element)

    @property
    def rank(self):
        return len(self.sizes)

    @property
    def typed_array(self):
        return np.asarray(self.array).astype(DTYPES[self.element])

    def __str__(self):
        return f"{self.name} : {self.type}"


def type_of(sizes, element):
    return shaped([None if size.name else size.value for size in sizes], element)


def count(sizes):
    return math.prod(max(size.value, 1) for size in sizes)


def listed(items):
    return ", ".join(map(str, items))


def is_float(element):
    return "f" in element


def literal(value, element):
    return f"{value}.0" if is_float(element) else str(value)


def arith(operation, element):
    return "arith." + OPERATIONS[operation][not is_float(element)]


def converted(name, source, target):
    """The text of an op that gives `name` the type `target`."""
    if is_float(source) != is_float(target):
        return f"arith.{'fptosi' if is_float(source) else 'sitofp'} {name} : {source} to {target}"
    if source == target:
        return f"{arith('max', source)} {name}, {name} : {source}"
    bits = [np.dtype(DTYPES[element]).itemsize for element in (source, target)]
    demand(bits[0] != bits[1])
    names = ("truncf", "extf") if is_float(source) else ("trunci", "extsi")
    return f"arith.{names[bits[0] < bits[1]]} {name} : {source} to {target}"


def over_loops(tensor, indices, loops):
    """The element that each step of the loops reads, for indices such as `d0 * 2 + d3`."""
    shape = [size.value for size in loops]
    if 0 in shape:
        return np.zeros(shape, np.int64)
    grid = {f"d{axis}": steps for axis, steps in enumerate(np.indices(shape, sparse=True))}
    return np.broadcast_to(tensor.array[tuple(eval(index, {}, grid) for index in indices)], shape)


def dims(axes):
    return [f"d{axis}" for axis in axes]


class Writer:
    def __init__(self):
        self.arguments = []  # Each is a name, a type and a value.
        self.lines = []
        self._numbers = itertools.count()

    def name(self):
        return f"%v{next(self._numbers)}"

    def value(self, text):
        name = self.name()
        self.lines.append(f"  {name} = {text}")
        return name

    @contextmanager
    def attempt(self):
        """Takes back all that was written if it turns out to be unsuitable."""
        lines, arguments = len(self.lines), len(self.arguments)
        try:
            yield
        except Unsuitable:
            del self.lines[lines:], self.arguments[arguments:]

    def parameter(self, type_, value):
        self.arguments.append((self.name(), type_, value))
        return self.arguments[-1][0]

    def index(self, size):
        return size.name or f"%c{size.value}"

    def combined(self, operation, left, right):
        value = int(OPERATIONS[operation][2](left.value, right.value))
        if not (left.name or right.name):
            return Size(value)
        text = f"{arith(operation, 'index')} {self.index(left)}, {self.index(right)} : index"
        return Size(value, self.value(text))

    def _tensor(self, name, element, sizes, array):
        array = np.asarray(array, np.int64)
        assert array.shape == tuple(size.value for size in sizes)
        demand(np.abs(array).max(initial=0) <= LARGEST[element])
        type_ = type_of(sizes, element)
        sizes = [
            Size(size.value, size.name and self.value(f"tensor.dim {name}, %c{axis} : {type_}"))
            for axis, size in enumerate(sizes)
        ]
        return Tensor(name, element, tuple(sizes), array)

    def result(self, text, element, sizes, array):
        """`$` in `text` stands for the result's type."""
        name = self.value(text.replace("$", type_of(sizes, element)))
        return self._tensor(name, element, sizes, array)

    def argument(self, element, sizes, array):
        name = self.parameter(type_of(sizes, element), np.asarray(array).astype(DTYPES[element]))
        return self._tensor(name, element, sizes, array)

    def number(self, value, element):
        return self.value(f"arith.constant {literal(value, element)} : {element}")

    def empty(self, element, sizes):
        demand(count(sizes) <= MOST_ELEMENTS)
        text = f"tensor.empty({listed(size for size in sizes if size.name)}) : $"
        return self.result(text, element, sizes, np.zeros([size.value for size in sizes]))

    def filled(self, element, sizes, value):
        empty, number = self.empty(element, sizes), self.number(value, element)
        text = f"linalg.fill ins({number} : {element}) outs({empty}) -> $"
        return self.result(text, element, sizes, empty.array + value)

    def generic(self, inputs, outputs, indices, loops, body, arrays):
        """`body` sees the operands' elements as `%a0`, `%a1`... and yields `%y0`, `%y1`..."""
        operands, kept = [*inputs, *outputs], indices[-1]
        names = dims(range(loops))
        maps = listed(f"affine_map<({listed(names)}) -> ({listed(at)})>" for at in indices)
        kinds = listed('"parallel"' if name in kept else '"reduction"' for name in names)
        groups = " ".join(
            f"{word}({listed(t.name for t in group)} : {listed(t.type for t in group)})"
            for word, group in (("ins", inputs), ("outs", outputs))
            if group
        )
        results = [self.name() for _ in outputs]
        yielded = listed(f"%y{i}" for i in range(len(outputs)))
        self.lines += [
            f"  {listed(results)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {groups} {{",
            f"  ^bb0({listed(f'%a{i}: {t.element}' for i, t in enumerate(operands))}):",
            *(f"    {line}" for line in body),
            f"    linalg.yield {yielded} : {listed(t.element for t in outputs)}",
            f"  }} -> ({listed(t.type for t in outputs)})",
        ]
        return [
            self._tensor(name, output.element, output.sizes, array)
            for name, output, array in zip(results, outputs, arrays, strict=True)
        ]

    def text(self, results):
        return function(
            {name[1:]: type_ for name, type_, _ in self.arguments},
            {tensor.name[1:]: tensor.type for tensor in results},
            "\n".join(self.lines),
        )
