"""Judges the PyTorch front end by PyTorch's own samples of its ops, `op_db`."""

import logging
import random
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as pytree

import spirvana
from spirvana.frontends.torch.arrays import as_array, as_tensor

VERDICTS = ("wrong", "crashed", "refused", "right", "skipped")
"""From worst to best. An entry is skipped if it is random or PyTorch cannot export any sample."""

_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2, torch.float64: 1e-7}
# PyTorch leaves the values of these undefined.
_UNINITIALIZED = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided", "resize_", "resize_as_"}  # fmt: skip
# PyTorch does not say which of several equal elements these name, so only their values count.
_ANY_OF_EQUALS = {"topk", "kthvalue", "median", "nanmedian", "mode", "sort"}
# PyTorch's CPU kernels for these round each step to 16 bits, so their results in f32 count too.
_COARSE_ON_CPUS = {"grid_sampler_2d", "grid_sampler_3d", "nn.functional.grid_sample", "nn.functional.soft_margin_loss"}  # fmt: skip
_SAMPLES_PER_PROGRAM = 8


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""


@cache
def entries():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from torch.testing._internal.common_methods_invocations import op_db
    return {f"{op.name}.{op.variant_test_name}".rstrip("."): op for op in op_db}


class _Samples(torch.nn.Module):
    """Applies an op to several samples, whose tensors are the module's inputs."""

    def __init__(self, op, samples):
        super().__init__()
        self.op = op
        self.leaves, self.structure = pytree.tree_flatten(
            [((sample.input, *sample.args), sample.kwargs) for sample in samples],
            is_leaf=lambda item: isinstance(item, torch.Size),
        )

    def inputs(self):
        return [leaf.detach().clone() for leaf in self.leaves if torch.is_tensor(leaf)]

    def forward(self, *inputs):
        given = iter(inputs)
        leaves = [next(given) if torch.is_tensor(leaf) else leaf for leaf in self.leaves]
        calls = pytree.tree_unflatten(leaves, self.structure)
        results = [self.op(*args, **kwargs) for args, kwargs in calls]
        if self.op.name in _ANY_OF_EQUALS:
            results = [each[0] if isinstance(each, tuple) else each for each in results]
        return [leaf for leaf in pytree.tree_leaves(results) if leaf is not None]


def judge(name, dtype=torch.float32, most_samples=None, seed=0, dynamic=False):
    """The worst outcome among an entry's samples."""
    op = entries()[name]
    if dtype not in op.supported_dtypes("cpu"):
        return Outcome("skipped", "no such dtype")
    torch.manual_seed(seed)
    samples = list(op.sample_inputs("cpu", dtype))
    if most_samples and len(samples) > most_samples:
        samples = random.Random(seed).sample(samples, most_samples)
    outcomes = []
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for start in range(0, len(samples), _SAMPLES_PER_PROGRAM):
                outcomes += _judge_together(
                    op, samples[start : start + _SAMPLES_PER_PROGRAM], dynamic
                )
    finally:
        logging.disable(logging.NOTSET)
    if any(outcome.detail == "random" for outcome in outcomes):
        return Outcome("skipped", "random")
    return min(outcomes, key=lambda each: VERDICTS.index(each.verdict), default=Outcome("skipped"))


def _judge_together(op, samples, dynamic):
    """One program for all samples is much faster. Only if that fails are they told apart."""
    outcome = _judge_program(op, _Samples(op, samples), dynamic)
    if len(samples) == 1 and outcome.verdict in ("wrong", "crashed"):
        return [outcome._replace(detail=f"{outcome.detail} for {samples[0].summary()}")]
    if len(samples) == 1 or outcome.verdict in ("right", "refused") or outcome.detail == "random":
        return [outcome]
    apart = [each for sample in samples for each in _judge_together(op, [sample], dynamic)]
    return apart if outcome.verdict == "skipped" else [*apart, outcome]


def _judge_program(op, module, dynamic):
    try:
        torch.manual_seed(0)
        state = torch.get_rng_state()
        expected = module(*module.inputs())
        is_random = not torch.equal(state, torch.get_rng_state())
        inputs = module.inputs()
        shapes = [dict.fromkeys(range(x.ndim), torch.export.Dim.AUTO) for x in inputs]
        shapes = (tuple(shapes),) if dynamic and inputs else None
        exported = torch.export.export(module, tuple(inputs), dynamic_shapes=shapes)
    except Exception as error:
        return Outcome("skipped", _first_line(error))
    try:
        if is_random:
            return Outcome("skipped", "random")
        module_ir = spirvana.parse(exported)
        if "random_state" in (each.symbol_name for each in module_ir.body.ops):
            return Outcome("skipped", "random")
        results = spirvana.compile(module_ir)(*map(as_array, module.inputs()))
    except spirvana.UnsupportedError as error:
        return Outcome(
            "refused", " ".join(str(error).partition("supported:")[2].split()) or str(error)
        )
    except Exception as error:
        if isinstance(error, spirvana.ExecutionError) and not _runs(exported, module.inputs()):
            return Outcome("skipped", "the exported program fails in PyTorch too")
        return Outcome("crashed", f"{type(error).__name__}: {_first_line(error)}")
    results = results if isinstance(results, tuple) else [] if results is None else [results]
    difference = _difference(op, results, expected)
    if difference and op.name in _COARSE_ON_CPUS and module.inputs()[0].dtype.itemsize == 2:
        exact = module(*(x.float() for x in module.inputs()))
        difference = _difference(op, results, [x.to(expected[0].dtype) for x in exact])
    return Outcome("wrong", difference) if difference else Outcome("right")


def _difference(op, results, expected):
    try:
        for result, wanted in zip(results, expected, strict=True):
            _compare(op, np.asarray(result), wanted)
    except (AssertionError, ValueError) as error:
        return " ".join(str(error).split())[:300]
    return None


def _runs(exported, inputs):
    try:
        exported.module()(*inputs)
    except RuntimeError:
        return False
    return True


def _compare(op, result, wanted):
    if not torch.is_tensor(wanted):
        np.testing.assert_allclose(result, wanted, rtol=1e-6)
        return
    assert (result.dtype, result.shape) == (as_array(wanted).dtype, wanted.shape), "type or shape"
    if op.name in _UNINITIALIZED:
        return
    tolerance = _TOLERANCES.get(wanted.dtype, 1e-4) * (
        wanted.is_floating_point() or wanted.is_complex()
    )
    # Sums of many terms cancel, so an element's error scales with its neighbours' size.
    finite = wanted[wanted.isfinite()]
    scale = max(float(finite.abs().double().median()), 1) if tolerance and finite.numel() else 1
    actual = as_tensor(result.copy(), wanted.dtype)
    torch.testing.assert_close(
        actual, wanted, rtol=tolerance, atol=tolerance * scale, equal_nan=True
    )


def _first_line(error):
    return str(error).strip().partition("\n")[0][:300]
