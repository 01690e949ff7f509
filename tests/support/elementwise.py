"""Runs many elementwise ops in one kernel, each on operands of its own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import spirvana
from support.number_reference import I32, I64, Integer, Real, errors_in_ulp
from support.oracles import spirv_val

WORKGROUP = 64


@dataclass
class Case:
    """`text` is an op with the fields {a}, {b}, {c} for operands and {A}, {B}, {C}, {R} for types.

    `reference` gives the exact results. They are rounded first unless `ulp` allows an error.
    """

    text: str
    operands: list  # Of (type, values).
    results: list
    reference: Callable
    ulp: float = 0
    any_zero: bool = False

    def __str__(self):
        types = dict(zip("ABC", (type for type, _ in self.operands), strict=False))
        return self.text.format(a="%a", b="%b", c="%c", **types, R=self.results[-1])


def cross(*arrays):
    return [grid.ravel() for grid in np.meshgrid(*arrays, indexing="ij")]


def samples(*types, count=512):
    """Each pairing of edge values, and random values."""
    rng = np.random.default_rng(len(types))
    edges = cross(*(type.edges() for type in types))
    return [
        (type, np.concatenate([values, type.random(rng, count)]))
        for type, values in zip(types, edges, strict=True)
    ]


def where(condition, operands):
    return [(type, values[np.asarray(condition, bool)]) for type, values in operands]


def in_region(body, result):
    """Several ops as one. A case's text is a format string, so braces are doubled."""
    return f"scf.execute_region -> {result} {{{{\n{body}\nscf.yield %out : {result}\n}}}}"


def _word(type):
    """Numbers cross as their zero-extended bits, which also shows any stray high bit."""
    return I32 if type.width <= 32 else I64


def _encode(type, values):
    bits = type.store(values).view(f"u{-(-type.width // 8)}") if isinstance(type, Real) else values
    return bits.astype(np.uint64).astype(_word(type).dtype)


def _decode(type, words):
    bits = words.view(f"u{words.itemsize}")
    return (
        type.load(bits.astype(f"u{-(-type.width // 8)}").view(type.dtype))
        if isinstance(type, Real)
        else bits.astype(object)
    )


def build(cases, lanes):
    """A kernel, its arrays by word type, the rows that hold each case's results, and its grid."""
    longest = max(len(case.operands[0][1]) for case in cases)
    groups = -(-longest // (WORKGROUP * lanes))
    size = groups * WORKGROUP * lanes
    rows, loaded, lines, outputs = {}, {}, [], []
    dialect = "memref" if lanes == 1 else "vector"

    def spell(type):
        return str(type) if lanes == 1 else f"vector<{lanes}x{type}>"

    def define(text):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def convert(name, value, source, type):
        return (
            value
            if source == type
            else define(f"arith.{name} {value} : {spell(source)} to {spell(type)}")
        )

    def place(word, values):
        rows.setdefault(word, []).append(np.resize(values, size))
        row = define(f"arith.constant {len(rows[word]) - 1} : index")
        return f"%{word}[{row}, %i] : memref<?x{size}x{word}>" + (
            f", {spell(word)}" if lanes > 1 else ""
        )

    def load(type, values):
        word, bits, words = _word(type), Integer(type.width), _encode(type, values)
        key = (type, words.tobytes())
        if key not in loaded:  # Each access costs lavapipe much time to compile.
            value = define(f"{dialect}.load {place(word, words)}")
            loaded[key] = convert("bitcast", convert("trunci", value, word, bits), bits, type)
        return loaded[key]

    for number, case in enumerate(cases):
        fields = {"R": spell(case.results[-1])}
        for name, (type, values) in zip("abc", case.operands, strict=False):
            fields |= {name: load(type, values), name.upper(): spell(type)}
        lines.append(f"%r{number}:{len(case.results)} = {case.text.format(**fields)}")
        outputs.append([])
        for index, type in enumerate(case.results):
            word, bits = _word(type), Integer(type.width)
            value = convert(
                "extui", convert("bitcast", f"%r{number}#{index}", type, bits), bits, word
            )
            lines.append(
                f"{dialect}.store {value}, {place(word, np.full(1, 0x55555555, word.dtype))}"
            )
            outputs[-1].append(len(rows[word]) - 1)
    parameters = ", ".join(f"%{word}: memref<?x{size}x{word}>" for word in rows)
    body = "\n".join(lines)
    text = f"""
    module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
      gpu.func @main({parameters}) kernel attributes {{known_block_size = array<i32: {WORKGROUP}, 1, 1>}} {{
        %id = gpu.global_id x
        %lanes = arith.constant {lanes} : index
        %i = arith.muli %id, %lanes : index
        {body}
        gpu.return
      }}
    }} }}"""
    return text, {word: np.stack(arrays) for word, arrays in rows.items()}, outputs, (groups, 1, 1)


def _errors(case, type, actual, exact):
    if not isinstance(type, Real):
        return np.where(actual == type.round(exact), 0, np.inf)
    exact = np.asarray(exact, actual.dtype)
    errors = errors_in_ulp(type, actual, exact if case.ulp else type.round(exact))
    if case.any_zero:
        errors[(actual == 0) & (exact == 0)] = 0
    if type.may_flush:
        # A minimum or maximum may pick a subnormal operand that compared equal to zero.
        is_operand = np.any([actual == values for _, values in case.operands], axis=0)
        errors[(exact == 0) & type.is_subnormal(actual) & is_operand] = 0
        tiny = float(type.info.smallest_normal) * (1 + case.ulp * float(type.info.eps))
        errors[(exact != 0) & (abs(exact) <= tiny) & (abs(actual) <= tiny)] = 0
    return errors


def errors_of(case, results):
    """The error of each result in ULP. A subnormal operand may count as zero."""
    operands = [values for _, values in case.operands]
    readings = [operands]
    for index, (type, values) in enumerate(case.operands):
        if isinstance(type, Real) and type.may_flush and type.is_subnormal(values).any():
            readings += [
                [*each[:index], type.flush(values), *each[index + 1 :]] for each in readings
            ]
    best = np.inf
    for reading in readings:
        exact = case.reference(*reading)
        triples = zip(case.results, results, exact if len(results) > 1 else [exact], strict=True)
        best = np.minimum(best, np.max([_errors(case, *triple) for triple in triples], axis=0))
    return best


@dataclass
class Runner:
    device: object
    target: object = None
    lanes: int = 1

    def run(self, text, *arrays, grid=(1, 1, 1)):
        program = spirvana.compile(text, device=self.device, target=self.target)
        spirv_val(program.kernels[0].spirv)
        program(*arrays, grid=grid)

    def evaluate(self, cases):
        """Each case with its results."""
        text, arrays, outputs, grid = build(cases, self.lanes)
        self.run(text, *arrays.values(), grid=grid)
        for case, rows in zip(cases, outputs, strict=True):
            count = len(case.operands[0][1])
            yield (
                case,
                [
                    _decode(type, arrays[_word(type)][row, :count])
                    for type, row in zip(case.results, rows, strict=True)
                ],
            )

    def check(self, cases):
        assert cases
        failures = []
        for case, results in self.evaluate(cases):
            errors = errors_of(case, results)
            if errors.max() > case.ulp:
                worst = [errors.argmax()]
                operands = [values[worst] for _, values in case.operands]
                failures.append(
                    f"{case}: {(errors > case.ulp).sum()} wrong; of {[each[0] for each in operands]} it is "
                    f"{case.reference(*operands)}, not {[each[worst][0] for each in results]} ({errors.max():.3g} ULP)"
                )
        assert not failures, "\n".join(failures)
