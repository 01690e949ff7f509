"""Random ops have the right distributions, differ between calls, and repeat for a seed."""

import numpy as np
import pytest
import torch

import spirvana
from spirvana.frontends import tensors
from spirvana.frontends.tensors.random import philox
from support.pytorch import export

COUNT = 20_000


def test_philox_gives_its_published_answer():
    """The vector of Random123's known-answer tests that is made of the digits of pi."""
    builder = tensors.TensorBuilder()
    words = builder.argument([6], tensors.U32)

    def word(which):
        return tensors.generate(
            builder, [], lambda: philox([words[i] for i in range(4)], [words[4], words[5]])[which]
        )

    program = spirvana.compile(builder.finish([word(which) for which in range(4)]))
    given = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0]
    assert list(program(np.array(given, np.uint32))) == [
        0xD16CFE09,
        0x94FDCCEB,
        0x5001E420,
        0x24126EA1,
    ]


def draw_all(x):
    weights = torch.tensor([1.0, 0.0, 3.0])
    return {
        "rand": torch.rand(COUNT),
        "again": torch.rand_like(x),
        "bf16": torch.rand(COUNT, dtype=torch.bfloat16).float(),
        "randn": torch.randn_like(x),
        "normal": torch.normal(x + 3, 2.0),
        "uniform": x.clone().uniform_(-2, 4),
        "exponential": x.clone().exponential_(2),
        "randint": torch.randint(-3, 5, (COUNT,)),
        "bernoulli": torch.bernoulli(x + 0.3),
        "dropout": torch.nn.functional.dropout(x + 1, 0.2),
        "with replacement": weights.multinomial(COUNT, replacement=True),
        "without": weights.expand(COUNT, 3).multinomial(2)[:, 1],
        "randperm": torch.randperm(COUNT),
    }


def test_distributions():
    x = torch.zeros(COUNT)
    expected = draw_all(x)
    drawn = dict(zip(expected, spirvana.compile(export(draw_all, x))(x.numpy()), strict=True))
    for name, numbers in drawn.items():
        wanted = expected[name].numpy()
        assert numbers.dtype == wanted.dtype, name
        # Kolmogorov and Smirnov's distance, which chance takes this far once in a million times.
        places = np.concatenate([numbers, wanted])
        ours, theirs = (
            np.searchsorted(np.sort(each), places, "right") for each in (numbers, wanted)
        )
        assert np.abs(ours - theirs).max() / COUNT < 0.027, name
    assert drawn["bf16"].max() < 1
    assert len(set(drawn["randperm"])) == COUNT
    assert np.corrcoef(drawn["rand"], drawn["again"])[0, 1] == pytest.approx(0, abs=0.04)


def test_calls_differ_and_a_seed_repeats_them():
    exported, x = export(torch.rand_like, torch.zeros(8)), np.zeros(8, np.float32)

    def two_calls(seed):
        torch.manual_seed(seed)
        program = spirvana.compile(exported)
        return program, [program(x).tolist(), program(x).tolist()]

    (_, numbers), (program, others) = two_calls(1), two_calls(2)
    assert numbers[0] != numbers[1] != others[1]
    assert two_calls(1)[1] == numbers
    program.state.reset()
    assert program(x).tolist() == others[0]
