"""The random choices from which graphs are made: sizes, operands, axes and windows."""

import math
import random
from functools import reduce

import numpy as np

from support.graph_writer import (
    LARGEST,
    MOST_ELEMENTS,
    OPERATIONS,
    Size,
    Writer,
    arith,
    converted,
    count,
    demand,
    dims,
    is_float,
    listed,
    over_loops,
)

_SMALL = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12)
_MEDIUM = (15, 16, 16, 17, 20, 24, 31, 32, 33, 40, 48, 63, 64, 65)
_LARGE = (100, 127, 128, 129, 256, 257, 512, 520, 1023, 1024, 2049, 4096, 4100, 16384, 17001)
_MOST_STEPS, _MOST_RANK = 400_000, 5


def picked(items, axes):
    return [items[axis] for axis in axes]


class RandomWriter(Writer):
    def __init__(self, seed, elements, steps):
        super().__init__()
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.elements, self.steps = elements, steps
        self.dynamism = self.random.choice((0, 0, 0.3, 0.6, 1))
        self.tensors = []
        while not self.tensors:
            with self.attempt():
                sizes = [self.size() for _ in range(self.random.choice((0, 1, 2, 2, 2, 3, 3, 4)))]
                self.tensors.append(self.input(self.random.choice(elements), sizes))

    def grow(self, more):
        wanted = len(self.tensors) + more
        while len(self.tensors) < wanted:
            with self.attempt():
                source = self.tensors[-1] if self.chance(0.8) else self.random.choice(self.tensors)
                result = self.random.choice(self.steps)(self, source)
                demand(result.rank <= _MOST_RANK and count(result.sizes) <= MOST_ELEMENTS)
                self.tensors.append(result)

    def chance(self, probability):
        return self.random.random() < probability

    def given(self, value):
        """A number that is static, or else an argument."""
        return Size(
            value, self.parameter("index", value) if self.chance(self.dynamism / 2) else None
        )

    def size(self):
        (sizes,) = self.random.choices((_SMALL, _MEDIUM, _LARGE, (0,)), (50, 35, 15, 1))
        return Size(self.random.choice(sizes))

    def shuffled(self, items):
        return self.random.sample(list(items), len(items)) if self.chance(0.4) else list(items)

    def axes(self, tensor, least=0):
        demand(tensor.rank >= least)
        taken = self.random.randint(least, tensor.rank) if self.chance(0.4) else least
        if self.chance(0.4):
            return list(range(tensor.rank - taken, tensor.rank))
        return sorted(self.random.sample(range(tensor.rank), taken))

    def values(self, element, sizes):
        demand(count(sizes) <= MOST_ELEMENTS)
        most = min(self.random.choice((2, 9, 500)), LARGEST[element] // 16)
        return self.numbers.integers(-most, most + 1, [size.value for size in sizes])

    def input(self, element, sizes):
        sizes = [Size(size.value, "?" if self.chance(self.dynamism) else None) for size in sizes]
        return self.argument(element, sizes, self.values(element, sizes))

    def operand(self, element, sizes):
        """Some tensor of this shape: an earlier one, a constant, a fill or a new argument."""
        shape = tuple(size.value for size in sizes)
        known = [t for t in self.tensors if (t.element, t.array.shape) == (element, shape)]
        if known and self.chance(0.6):
            return self.random.choice(known)
        if self.chance(0.05):
            return self.filled(element, sizes, self.random.randint(-3, 3))
        if self.chance(0.15) and 0 < math.prod(shape) < 200:
            array = self.values(element, sizes)
            text = f"arith.constant dense<{array.astype(float if is_float(element) else int).tolist()}> : $"
            return self.result(text, element, [Size(size) for size in shape], array)
        return self.input(element, sizes)

    def start(self, element, sizes):
        """What a reduction adds to."""
        if self.chance(0.25):
            return self.operand(element, sizes)
        return self.filled(element, sizes, self.random.choice((0, 0, 0, 1, -100)))

    def pointwise(self, inputs, indices, sizes, element, body, array):
        indices, output = [*indices, dims(range(len(sizes)))], self.empty(element, sizes)
        return self.generic(inputs, [output], indices, len(sizes), body, [array])[0]

    def binary(self, x, other, axes):
        name, own = self.random.choice(list(OPERATIONS)), dims(range(x.rank))
        array = OPERATIONS[name][2](x.array, over_loops(other, axes, x.sizes))
        body = [f"%y0 = {arith(name, x.element)} %a0, %a1 : {x.element}"]
        return self.pointwise([x, other], [own, axes], x.sizes, x.element, body, array)

    def accumulate(self, inputs, indices, loops, kept, name, element):
        """Combines the products of the inputs over all loops but the `kept` ones."""
        demand(count(loops) <= _MOST_STEPS)
        start, factors = self.start(element, picked(loops, kept)), len(inputs)
        body = [f"%e{i} = {converted(f'%a{i}', t.element, element)}" for i, t in enumerate(inputs)]
        terms = [f"%{'a' if t.element == element else 'e'}{i}" for i, t in enumerate(inputs)]
        if factors == 2:
            body.append(f"%p = {arith('mul', element)} {listed(terms)} : {element}")
        operands = self.shuffled([f"%a{factors}", "%p" if factors == 2 else terms[0]])
        body.append(f"%y0 = {arith(name, element)} {listed(operands)} : {element}")
        grids = [over_loops(t, at, loops) for t, at in zip(inputs, indices, strict=True)]
        grid = np.moveaxis(reduce(np.multiply, grids), kept, range(len(kept)))
        axes, combine = tuple(range(len(kept), len(loops))), OPERATIONS[name][2]
        bound = np.abs(grid).sum(axes) + np.abs(start.array) if name == "add" else np.abs(grid)
        demand(all(part.max(initial=0) <= LARGEST[element] for part in (bound, *map(abs, grids))))
        neutral = {"add": 0, "max": -(2**40), "min": 2**40}[name]
        array = combine(start.array, combine.reduce(grid, axes, initial=neutral))
        return self.generic(inputs, [start], [*indices, dims(kept)], len(loops), body, [array])[0]

    def sum_type(self, element):
        wider = {"f16": "f32", "bf16": "f32", "i8": "i32", "i16": "i32"}
        return wider.get(element, element) if self.chance(0.85) else element

    def window(self, x):
        """Offsets, sizes and strides within `x`, as text, and the same as slices."""
        windows = []
        for size in x.sizes:
            if self.chance(0.4) or not size.value:
                windows.append((Size(0), size, Size(1)))
                continue
            offset = self.random.choice((0, 4 % size.value, self.random.randrange(size.value)))
            stride = self.random.choice((1, 1, 1, 2, 3))
            most = -(-(size.value - offset) // stride)
            length = self.random.choice((1, most, most, self.random.randint(1, most)))
            windows.append(tuple(map(self.given, (offset, length, stride))))
        text = " ".join(f"[{listed(window[part] for window in windows)}]" for part in range(3))
        slices = tuple(slice(o.value, o.value + n.value * s.value, s.value) for o, n, s in windows)
        sizes = [size for _, size, _ in windows if size != Size(1) or self.chance(0.5)]
        return text, (*slices, ...), sizes
