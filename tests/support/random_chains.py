"""Random kernels of many short runs of ops: what a driver's peephole rules look for."""

from support import number_reference as reference
from support.number_reference import I1, Real
from support.random_kernels import Kernel

_MEANINGS = reference.EXACT_BINARY | reference.INTEGER_BINARY | reference.SHIFTS


class Chains(Kernel):
    """Any ops and some idioms, with round constants."""

    CONSTANT_SHARE = 0.65

    def body(self, scope):
        self.latest = {}
        block, loaded = [], list(scope)
        scope += [self.chain(block, loaded) for _ in range(24)]
        return block

    def chain(self, block, loaded):
        values = [self.first_operand(loaded)]
        for _ in range(self.rng.integers(2, 6)):
            idioms = [self.adjustment, self.choice, self.rotation, self.round_trip]
            step = self.pick([self.expression] * 9 + idioms)
            values.append(step(block, loaded + values, values[-1]))
        return values[-1]

    def literal(self, type):
        """Many rules need the same constant twice."""
        if type not in self.latest or self.rng.random() < 0.7:
            self.latest[type] = self.round_number(type)
        return self.latest[type]

    def round_number(self, type):
        roll = self.rng.random()
        if roll < 0.2:
            return 0
        if roll < 0.45:
            return super().literal(type)
        if isinstance(type, Real):
            return self.pick([0.0, 0.5, 1.0, 2.0, 3.0, 256.0]) * self.pick([1, 1, -1])
        place = self.place(type)
        number = self.pick([1, 1, -1, 3, -7, 255]) << place
        return self.pick([number, number, number - 1, place])

    def place(self, type):
        return self.pick(range(0, type.width, self.pick([1, 8])))

    def either_way(self, a, b):
        return self.pick([(a, b), (b, a)])

    def binary(self, block, name, a, b):
        return self.apply(block, f"arith.{name}", _MEANINGS[f"arith.{name}"], a, b)

    # Idioms, which a driver may recognize as one op.

    def choice(self, block, scope, a):
        """A minimum or maximum, as an op or spelled out."""
        b = self.second_operand(block, scope, a.type)
        if self.rng.random() < 0.7:
            condition = self.compare(block, *self.either_way(a, b))
            return self.select(block, condition, *self.either_way(a, b))
        kind = "imumf" if isinstance(a.type, Real) else self.pick(["si", "ui"])
        return self.binary(block, self.pick(["min", "max"]) + kind, *self.either_way(a, b))

    def adjustment(self, block, scope, a):
        """A negation or a step of one, under a condition."""
        type = a.type
        condition = self.compare(block, a, self.second_operand(block, scope, type))
        zero, one = (self.constant(block, type, number) for number in (0, self.pick([1, -1])))
        name = "subf" if isinstance(type, Real) else "subi"
        changed = self.binary(block, name, *self.pick([(zero, a), (a, one)]))
        return self.select(block, condition, *self.either_way(a, changed))

    def round_trip(self, block, scope, a):
        """A value meets what became of it in another type."""
        value = self.cast(block, a, self.pick(type for type in self.types if type != a.type))
        value = self.expression(block, scope, value)
        if value.type != a.type:
            if a.type == I1 and self.rng.random() < 0.7:
                value = self.compare(block, value, self.second_operand(block, scope, value.type))
            else:
                value = self.cast(block, value, a.type)
        if value.type != a.type:  # No op converts between f16 and bf16.
            return value
        table = reference.EXACT_BINARY if isinstance(a.type, Real) else reference.INTEGER_BINARY
        return self.apply(block, *self.pick(table.items()), *self.either_way(a, value))

    def rotation(self, block, scope, a):
        """A rotation, or a field of bits."""
        type = a.type
        if isinstance(type, Real):
            return self.expression(block, scope, a)
        place = self.place(type)
        up, down = (self.constant(block, type, n % type.width) for n in (place, -place))
        raised = self.binary(block, "shli", a, up)
        if self.rng.random() < 0.5:
            return self.binary(block, "ori", raised, self.binary(block, "shrui", a, down))
        return self.binary(block, self.pick(["shrsi", "shrui"]), raised, self.pick([up, down]))


class Clamps(Chains):
    """Minima and maxima of each other, which disagree about NaN and the order of zeros."""

    def chain(self, block, loaded):
        first = value = self.first_operand(loaded)
        self.bounds = [first, *[super().second_operand(block, loaded, first.type)] * 3]
        for _ in range(self.rng.integers(2, 4)):
            value = self.choice(block, loaded, value)
        return value

    def second_operand(self, block, scope, type):
        return self.pick(self.bounds)
