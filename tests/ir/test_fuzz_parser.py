"""Damaged text gives an `Error`, or a module that prints, reads back and survives the passes."""

import random
import re

import pytest

from spirvana import ir
from spirvana.errors import Error
from spirvana.legacy import modernize
from spirvana.transforms.general.passes import PASSES
from support.mlir_text import SAMPLES, chunks, parse

QUICK = 150
TOKEN = re.compile(r'\w+<[\w?]+>|[%@^#!]?[\w.$]+|"[^"\n]*"|->|\s+|.')
ODD = [
    *'<>()[]{},:=?*-"\\\0é',
    "0",
    "-1",
    "9" * 19,
    "9" * 5000,
    "1.0e999",
    "none",
    "i0",
    "f80",
    "unit",
    "[]",
    "{}",
    "()",
]


def kind(token):
    return (
        "type"
        if re.fullmatch(r"[if]\d+|index|\w+<.*", token)
        else "0"
        if token.isdigit()
        else token[0]
        if token[0] in '%@^#!"'
        else "." in token
    )


def mutate(tokens, rng):
    tokens = list(tokens)
    places = [index for index, token in enumerate(tokens) if not token.isspace()]
    for _ in range(rng.choice([1, 1, 1, 2])):
        place, action = rng.choice(places), rng.random()
        if action < 0.6 and tokens[place]:
            alike = [t for t in rng.choices(tokens, k=200) if t and kind(t) == kind(tokens[place])]
            tokens[place] = rng.choice(alike or ODD)
        elif action < 0.7:
            tokens[place] = rng.choice(ODD)
        elif action < 0.8:
            tokens[place] += f", {tokens[place]}"
        else:
            for index in range(place, min(place + rng.choice([1, 2, 3, 5, 9]), len(tokens))):
                tokens[index] = ""
    return "".join(tokens)


def check(text):
    try:
        module = parse(modernize(text))
    except Error:
        return False
    for generic in (False, True):
        printed = ir.print_op(module, generic)
        assert ir.print_op(parse(printed), generic) == printed
    ir.run_pipeline(module, ",".join(PASSES), PASSES)
    ir.verify(module)
    return True


def fuzz(texts, count, seed):
    rng = random.Random(seed)
    seeds = [TOKEN.findall(re.sub(r"//.*", "", text)) for text in texts]
    accepted = 0
    for _ in range(count):
        text = mutate(rng.choice(seeds), rng)
        try:
            accepted += check(text)
        except Exception as error:
            error.add_note(text)
            raise
    # Too few accepted would leave the round trip and the passes untried.
    assert count // 50 < accepted < count // 2


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_damaged_sample(sample, programs):
    text = sample.read_text(encoding="utf-8")
    assert check(text)
    fuzz([text, ir.print_op(parse(text), generic=True)], programs or QUICK, sample.stem)


@pytest.mark.parametrize("folder", ["mlir-21", "mlir-2019"])
def test_damaged_corpus(corpus, folder, programs):
    files = sorted((corpus / folder).rglob("*.mlir"))
    texts = [chunk for path in files for chunk in chunks(path.read_text(encoding="utf-8"))]
    fuzz(
        [text for text in texts if "{" in re.sub(r"//.*", "", text)], programs or 4 * QUICK, folder
    )


def test_truncated_text():
    text = SAMPLES[0].read_text(encoding="utf-8")
    outcomes = {check(text[:length]) for length in range(0, len(text), 29)}
    assert outcomes == {True, False}
