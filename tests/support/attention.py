"""Attention programs in several spellings, and their values by NumPy."""

from typing import NamedTuple

import numpy as np

from support.scheduling import DTYPES, function, generic, shaped

# The condition under which query %i sees key %j. %past is an argument.
CONDITIONS = {
    "causal": "%seen = arith.cmpi sle, %j, %i : index",
    "window": """%low = arith.subi %i, %c20 : index
      %near = arith.cmpi sgt, %j, %low : index
      %early = arith.cmpi slt, %j, %i : index
      %seen = arith.andi %near, %early : i1""",
    "filled": """%count = tensor.extract %past[] : tensor<i64>
      %key = arith.index_cast %j : index to i64
      %seen = arith.cmpi slt, %key, %count : i64""",
}
TOLERANCES = {"f32": 2e-5, "f16": 3e-3, "bf16": 2e-2}


class Case(NamedTuple):
    queries: int
    keys: int
    depth: int = 16
    width: int = 16
    element: str = "f16"
    mask: str = ""  # One of CONDITIONS, or "bias" or "bool" for a mask that is an argument.
    heads: int = 2
    group: int = 1  # The heads that share their keys and values.
    dynamic: bool = False  # Whether the numbers of queries and keys are left open.
    spread: float = 1.0  # Of the scores.
    outputs: int = 0  # Of a linear layer that follows, on all the results as one vector.

    def text(self):
        element, heads = self.element, self.heads
        queries = None if self.dynamic and not self.outputs else self.queries
        keys = None if self.dynamic else self.keys
        q, result = (shaped((heads, queries, n), element) for n in (self.depth, self.width))
        k, v = (shaped((heads, keys, n), element) for n in (self.depth, self.width))
        mask = shaped((1, queries, keys), element if self.mask == "bias" else "i1")
        stored = [shaped((heads // self.group, keys, n), element) for n in (self.depth, self.width)]
        arguments = {"q": q, "k0": stored[0], "v0": stored[1]}
        rows, columns = "%m" * (queries is None), "%n" * (keys is None)
        body = f"""%m = tensor.dim %q, %c1 : {q}
          %n = tensor.dim %k0, %c1 : {stored[0]}
          %empty = tensor.empty({rows}) : {result}\n"""
        for name, source, type_ in zip("kv", stored, (k, v), strict=True):
            body += f"%{name}e = tensor.empty({columns}) : {type_}\n"
            maps = f"h, j, d: [h floordiv {self.group}, j, d] [h, j, d]"
            body += generic(maps, {f"{name}0": source}, {f"{name}e": type_}, "yield %a", name)
        if self.mask in CONDITIONS:
            arguments["past"] = "tensor<i64>"
            body += f"%me = tensor.empty({', '.join(filter(None, (rows, columns)))}) : {mask}\n"
            test = "%i = linalg.index 1 : index  %j = linalg.index 2 : index\n"
            test += f"{CONDITIONS[self.mask]}\nyield %seen"
            body += generic("h, i, j: [h, i, j]", {}, {"me": mask}, test, ["mask"])
        elif self.mask:
            arguments["mask"] = mask
        operands = f"%q, %k, %v, %mask : {q}, {k}, {v}, {mask}" if self.mask else f"%q, %k, %v : {q}, {k}, {v}"  # fmt: skip
        body += f"%r = tm_tensor.attention ins({operands}) outs(%empty : {result}) -> {result}"
        if not self.outputs:
            return function(arguments, {"r": result}, body)
        size = heads * queries * self.width
        flat, out = shaped([size], element), shaped([self.outputs], element)
        arguments["w"] = shaped((self.outputs, size), element)
        body += f"""
          %flat = tensor.collapse_shape %r [[0, 1, 2]] : {result} into {flat}
          %zeros = arith.constant dense<0.0> : {out}
          %y = linalg.matvec ins(%w, %flat : {arguments["w"]}, {flat}) outs(%zeros : {out}) -> {out}"""
        return function(arguments, {"y": out}, body)

    def inputs(self, seed=0):
        random, shared = np.random.default_rng(seed), self.heads // self.group
        shapes = [(self.heads, self.queries, self.depth), (shared, self.keys, self.depth)]
        q, k, v = map(random.standard_normal, [*shapes, (shared, self.keys, self.width)])
        arrays = [each.astype(DTYPES[self.element]) for each in (q * self.spread, k, v)]
        mask = random.standard_normal((1, self.queries, self.keys))
        if self.mask in CONDITIONS:
            arrays.append(np.int64(random.integers(self.keys + 1))[...])
        elif self.mask == "bias":
            arrays.append(np.where(mask < -1, -np.inf, mask).astype(DTYPES[self.element]))
        elif self.mask:
            arrays.append(mask > 0)
        return arrays

    def expected(self, q, k, v, mask=None):
        k, v = (np.repeat(each.astype(np.float64), self.group, axis=0) for each in (k, v))
        scores = q.astype(np.float64) @ k.swapaxes(1, 2) / np.sqrt(self.depth)
        i, j = np.ogrid[: q.shape[1], : k.shape[1]]
        if self.mask == "bias":
            scores += mask.astype(np.float64)
        elif self.mask == "filled":
            scores = np.where(j < mask, scores, -np.inf)
        elif self.mask:
            seen = {"causal": j <= i, "window": (i - 20 < j) & (j < i), "bool": mask}[self.mask]
            scores = np.where(seen, scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=2, keepdims=True, initial=-1e300))
        return weights @ v / np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)

    def check(self, program, arrays=None):
        arrays = self.inputs() if arrays is None else arrays
        tolerance = TOLERANCES[self.element] * max(self.spread if self.element == "f32" else 1, 1)
        expected = self.expected(*arrays)
        if self.outputs:
            weights = np.random.default_rng(1).standard_normal((self.outputs, expected.size))
            arrays = [*arrays, (weights / expected.size**0.5).astype(DTYPES[self.element])]
            expected = np.float64(arrays[-1]) @ expected.ravel()
        result = np.asarray(program(*arrays))
        assert result.dtype == DTYPES[self.element]
        np.testing.assert_allclose(np.float64(result), expected, tolerance, tolerance, strict=True)
