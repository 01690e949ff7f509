"""Random typed kernels, each with the values that it must give.

Only exact ops are drawn, so every device must agree with NumPy to the bit. A value is computed
as it is generated, except inside loops, whose bodies are replayed.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from support import number_reference as reference
from support.number_reference import BF16, F16, F32, F64, I1, I8, I16, I32, I64, Integer, Real

INVOCATIONS = 32
DEEPEST = 3
MOST_TRIPS = 3


@dataclass(frozen=True)
class Value:
    name: str
    type: Integer | Real


@dataclass
class Statement:
    text: str
    run: Callable
    """Updates a dictionary of the values' arrays."""


def execute(block, state):
    for statement in block:
        statement.run(state)


def spell(block):
    return "\n".join(statement.text for statement in block)


def names(values):
    return ", ".join(value.name for value in values)


class Kernel:
    """`unsure` marks the elements that met a subnormal number, which a device may flush."""

    CONSTANT_SHARE = 0.25

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.counter = itertools.count()
        self.lanes = int(rng.choice([1, 1, 1, 2, 3, 4, 6]))
        self.size = INVOCATIONS * self.lanes
        self.unsure = np.zeros(self.size, bool)
        self.used = set()
        odd = Integer(int(rng.integers(2, 64)))
        pool = [I8, I16, I32, I64, odd, F16, BF16, F32, F64]
        self.types = list(dict.fromkeys([I1, *(self.pick(pool) for _ in range(4))]))
        loaded = {type: [self.fresh(type) for _ in range(2)] for type in self.types}
        scope = [value for pair in loaded.values() for value in pair]
        state = {value.name: self.numbers(value.type, self.size) for value in scope}
        # Drivers have other instructions for what is the same in all invocations.
        uniform = {self.fresh(type): self.numbers(type, 1) for type in self.types}
        self.scalars = [value.type.store(number)[0] for value, number in uniform.items()]
        state |= {value.name: number.repeat(self.size) for value, number in uniform.items()}
        self.used |= set(uniform)
        scope = [*uniform, *scope]
        block = self.body(scope)
        execute(block, state)
        stored = {type: self.worth_storing(scope, type) for type in self.types}
        self.inputs, self.outputs = {}, {}
        for type, values in stored.items():
            self.outputs[type] = np.stack([state[value.name] for value in values])
            rows = itertools.islice(itertools.cycle(loaded[type]), len(values))
            self.inputs[type] = np.stack([state[value.name] for value in rows])
        self.text = self.wrap(uniform, loaded, spell(block), stored)

    def body(self, scope):
        return self.block(scope, int(self.rng.integers(8, 20)), depth=0)

    def worth_storing(self, scope, type):
        """The last two, and all without a use. A second use would turn optimizations off."""
        values = [value for value in scope if value.type == type]
        return [value for value in values[:-2] if value not in self.used] + values[-2:]

    def wrap(self, uniform, loaded, body, stored):
        dialect = "memref" if self.lanes == 1 else "vector"
        memrefs = {type: f"memref<{len(stored[type])}x{self.size}x{type}>" for type in self.types}
        indices = range(max(MOST_TRIPS + 1, *map(len, stored.values())))

        def place(row, type):
            vector = f", {self.of(type)}" if self.lanes > 1 else ""
            return f"%{type}[%c{row}, %i] : {memrefs[type]}{vector}"

        loads = [
            f"{value.name} = {dialect}.load {place(row, value.type)}"
            for pair in loaded.values()
            for row, value in enumerate(pair)
        ]
        stores = [
            f"{dialect}.store {value.name}, {place(row, value.type)}"
            for values in stored.values()
            for row, value in enumerate(values)
        ]
        suffix = "_lane" if self.lanes > 1 else ""
        if suffix:
            loads += [
                f"{value.name} = vector.broadcast {value.name}{suffix} : {value.type} to {self.of(value.type)}"
                for value in uniform
            ]
        parameters = ", ".join(
            [f"%{type}: {memrefs[type]}" for type in self.types]
            + [f"{value.name}{suffix}: {value.type}" for value in uniform]
        )
        return "\n".join([
            "module attributes {gpu.container_module} { gpu.module @kernels {",
            f"gpu.func @main({parameters}) kernel attributes {{known_block_size = array<i32: {INVOCATIONS}, 1, 1>}} {{",
            *(f"%c{n} = arith.constant {n} : index" for n in indices),
            f"%id = gpu.thread_id x\n%lanes = arith.constant {self.lanes} : index",
            "%i = arith.muli %id, %lanes : index",
            *loads, body, *stores, "gpu.return } } }",
        ])  # fmt: skip

    # Choices

    def pick(self, items):
        items = list(items)
        return items[self.rng.integers(len(items))]

    def numbers(self, type, count):
        edges = self.rng.choice(type.edges(), count)
        values = np.where(self.rng.random(count) < 0.25, edges, type.random(self.rng, count))
        return type.flush(values) if isinstance(type, Real) and type.may_flush else values

    def literal(self, type):
        return self.numbers(type, 1)[0]

    def operand(self, scope, type):
        """Favours recent values, so that chains grow."""
        value = self.pick([value for value in scope if value.type == type][-3:])
        self.used.add(value)
        return value

    def fresh(self, type):
        return Value(f"%v{next(self.counter)}", type)

    def of(self, type):
        return str(type) if self.lanes == 1 else f"vector<{self.lanes}x{type}>"

    def typed(self, values):
        return ", ".join(self.of(value.type) for value in values)

    # Straight-line code

    def define(self, block, type, text, function, *operands):
        result = self.fresh(type)

        def run(state):
            exact = function(*(state[value.name] for value in operands))
            if isinstance(type, Real) and type.may_flush:
                self.unsure |= type.is_subnormal(exact)
                if "mulf" in text:  # It may have been subnormal before it was rounded.
                    self.unsure |= abs(exact) == float(type.info.smallest_normal)
            state[result.name] = type.round(exact)

        block.append(Statement(f"{result.name} = {text}", run))
        return result

    def constant(self, block, type, number):
        values = type.round([number])
        if isinstance(type, Real):
            literal = (
                f"{type.store(values).view(f'u{type.width // 8}')[0]:#0{type.width // 4 + 2}x}"
            )
        else:
            literal = str(values[0])
        literal = literal if self.lanes == 1 else f"dense<{literal}>"
        return self.define(
            block,
            type,
            f"arith.constant {literal} : {self.of(type)}",
            lambda: values.repeat(self.size),
        )

    def apply(self, block, name, function, *operands, result=None):
        type = operands[0].type
        meaning = function if isinstance(type, Real) else lambda *arrays: function(type, *arrays)
        return self.define(
            block, result or type, f"{name} {names(operands)} : {self.of(type)}", meaning, *operands
        )

    def select(self, block, condition, a, b):
        text = f"arith.select {names([condition, a, b])} : {self.of(I1)}, {self.of(a.type)}"
        return self.define(
            block, a.type, text, lambda c, x, y: np.where(c == 1, x, y), condition, a, b
        )

    def integer_op(self, block, a, b):
        type = a.type
        table = self.pick(
            [
                reference.INTEGER_UNARY,
                *[reference.INTEGER_BINARY] * 3,
                reference.DIVISIONS,
                reference.SHIFTS,
            ]
        )
        if table is reference.DIVISIONS and type is I1:
            table = reference.INTEGER_BINARY
        name, function = self.pick(table.items())
        if table is reference.INTEGER_UNARY:
            return self.apply(block, name, function, a)
        if table is reference.SHIFTS:
            limit = self.constant(block, type, type.width)
            b = self.apply(block, "arith.remui", reference.DIVISIONS["arith.remui"], b, limit)
        if table is reference.DIVISIONS:
            for undefined in (0, -1):
                bad = self.constant(block, type, undefined)
                is_bad = self.apply(
                    block, "arith.cmpi eq,", reference.INTEGER_PREDICATES["eq"], b, bad, result=I1
                )
                b = self.select(block, is_bad, self.constant(block, type, 1), b)
        return self.apply(block, name, function, a, b)

    def cast(self, block, a, type):
        def convert(name, function, value=a):
            return self.define(
                block,
                type,
                f"arith.{name} {value.name} : {self.of(value.type)} to {self.of(type)}",
                function,
                value,
            )

        source, is_signed = a.type, self.rng.random() < 0.5
        if isinstance(source, Integer):
            read = source.signed if is_signed else np.asarray
            if isinstance(type, Real):
                return convert(
                    "sitofp" if is_signed else "uitofp", lambda x: reference.to_wide(read(x))
                )
            return convert(
                "trunci" if type.width < source.width else "extsi" if is_signed else "extui", read
            )
        if isinstance(type, Real):
            return (
                a
                if type.width == source.width
                else convert("truncf" if type.width < source.width else "extf", np.asarray)
            )
        a = a if is_signed else self.apply(block, "math.absf", np.abs, a)
        size = self.apply(block, "math.absf", np.abs, a)
        limit = self.constant(block, source, 2.0 ** (type.width - is_signed))
        fits = self.apply(block, "arith.cmpf olt,", np.less, size, limit, result=I1)
        return convert(
            "fptosi" if is_signed else "fptoui",
            np.trunc,
            self.select(block, fits, a, self.constant(block, source, 0)),
        )

    def first_operand(self, scope):
        return self.operand(scope, self.pick([*self.types, *self.types[1:]]))

    def second_operand(self, block, scope, type):
        if self.rng.random() < self.CONSTANT_SHARE:
            return self.constant(block, type, self.literal(type))
        return self.operand(scope, type)

    def compare(self, block, a, b):
        kind, predicates = (
            ("f", reference.FLOAT_PREDICATES)
            if isinstance(a.type, Real)
            else ("i", reference.INTEGER_PREDICATES)
        )
        name, function = self.pick(predicates.items())
        return self.apply(block, f"arith.cmp{kind} {name},", function, a, b, result=I1)

    def expression(self, block, scope, a):
        type = a.type
        b = self.second_operand(block, scope, type)
        is_real, roll = isinstance(type, Real), self.rng.random()
        if roll < 0.15:
            return self.compare(block, a, b)
        if roll < 0.25:
            return self.select(block, self.operand(scope, I1), a, b)
        if roll < 0.45:
            return self.cast(block, a, self.pick(other for other in self.types if other != type))
        if not is_real:
            return self.integer_op(block, a, b)
        if roll < 0.6:
            return self.apply(block, *self.pick(reference.EXACT_UNARY.items()), a)
        return self.apply(block, *self.pick(reference.EXACT_BINARY.items()), a, b)

    def block(self, scope, length, depth):
        """Extends `scope` by what it defines."""
        block = []
        for _ in range(length):
            if depth < DEEPEST and self.rng.random() < 0.2:
                scope += self.pick([self.branch, self.switch, self.for_loop, self.while_loop])(
                    block, scope, depth + 1
                )
            else:
                scope.append(self.expression(block, scope, self.first_operand(scope)))
        return block

    # Control flow. It diverges between invocations, as it depends on their data.

    def selector(self, block, scope):
        """An index from 0 to MOST_TRIPS for each invocation, from its first lane."""
        source = self.operand(
            scope, self.pick(type for type in self.types if isinstance(type, Integer))
        )
        name = f"%k{next(self.counter)}"
        scalar = source.name if self.lanes == 1 else f"{name}_lane"
        text = (
            ""
            if self.lanes == 1
            else f"{scalar} = vector.extract {source.name}[0] : {source.type} from {self.of(source.type)}\n"
        )
        text += f"{name}_all = arith.index_castui {scalar} : {source.type} to index\n{name} = arith.andi {name}_all, %c{MOST_TRIPS} : index"

        def run(state):
            self.unsure |= self.unsure[:: self.lanes].repeat(self.lanes)
            state[name] = (
                (state[source.name][:: self.lanes] & MOST_TRIPS).repeat(self.lanes).astype(int)
            )

        block.append(Statement(text, run))
        return name

    def region(self, scope, types, depth):
        scope = list(scope)
        block = self.block(scope, int(self.rng.integers(0, 5)), depth)
        return block, [self.operand(scope, type) for type in types]

    def results(self):
        return [self.fresh(self.pick(self.types)) for _ in range(self.rng.integers(1, 4))]

    def alternatives(self, block, scope, depth, count, spelling):
        """Alternative `n` runs where the selector is `n`, and the last one elsewhere."""
        selector, results = self.selector(block, scope), self.results()
        regions = [
            self.region(scope, [result.type for result in results], depth) for _ in range(count)
        ]
        bodies = [
            f"{{\n{spell(body)}\nscf.yield {names(values)} : {self.typed(values)}\n}}"
            for body, values in regions
        ]

        def run(state):
            for body, _ in regions:
                execute(body, state)
            for position, result in enumerate(results):
                options = [state[values[position].name] for _, values in regions]
                state[result.name] = np.choose(np.minimum(state[selector], count - 1), options)

        block.append(
            Statement(spelling(selector, names(results), self.typed(results), bodies), run)
        )
        return results

    def branch(self, block, scope, depth):
        def spelling(selector, results, types, bodies):
            return f"{selector}_zero = arith.cmpi eq, {selector}, %c0 : index\n{results} = scf.if {selector}_zero -> ({types}) {bodies[0]} else {bodies[1]}"

        return self.alternatives(block, scope, depth, 2, spelling)

    def switch(self, block, scope, depth):
        def spelling(selector, results, types, bodies):
            return f"{results} = scf.index_switch {selector} -> {types}\ncase 0 {bodies[0]}\ncase 1 {bodies[1]}\ndefault {bodies[2]}"

        return self.alternatives(block, scope, depth, 3, spelling)

    def repetition(self, block, scope, depth, spelling):
        trips, results = self.selector(block, scope), self.results()
        initial = [self.operand(scope, result.type) for result in results]
        carried = [self.fresh(result.type) for result in results]
        body, yielded = self.region(scope + carried, [result.type for result in results], depth)

        def run(state):
            current = [state[value.name] for value in initial]
            for trip in range(MOST_TRIPS):
                state.update(zip((value.name for value in carried), current, strict=True))
                execute(body, state)
                current = [
                    np.where(trip < state[trips], state[value.name], old)
                    for value, old in zip(yielded, current, strict=True)
                ]
            state.update(zip((value.name for value in results), current, strict=True))

        assignments = ", ".join(
            f"{value.name} = {start.name}" for value, start in zip(carried, initial, strict=True)
        )
        block.append(
            Statement(
                spelling(trips, results, assignments, carried, spell(body), names(yielded)), run
            )
        )
        return results

    def for_loop(self, block, scope, depth):
        def spelling(trips, results, assignments, carried, body, yielded):
            types = self.typed(results)
            return f"""{names(results)} = scf.for {trips}_i = %c0 to {trips} step %c1 iter_args({assignments}) -> ({types}) {{
            {body}
            scf.yield {yielded} : {types} }}"""

        return self.repetition(block, scope, depth, spelling)

    def while_loop(self, block, scope, depth):
        def spelling(trips, results, assignments, carried, body, yielded):
            types = f"index, {self.typed(results)}"
            arguments = ", ".join(f"{value.name}: {self.of(value.type)}" for value in carried)
            return f"""{trips}_end, {names(results)} = scf.while ({trips}_left = {trips}, {assignments}) : ({types}) -> ({types}) {{
            {trips}_more = arith.cmpi ne, {trips}_left, %c0 : index
            scf.condition({trips}_more) {trips}_left, {names(carried)} : {types}
            }} do {{ ^body({trips}_left: index, {arguments}):
            {body}
            {trips}_next = arith.subi {trips}_left, %c1 : index
            scf.yield {trips}_next, {yielded} : {types} }}"""

        return self.repetition(block, scope, depth, spelling)
