"""The programs in `stablehlo/testdata` of openxla/stablehlo, which check their own results."""

import numpy as np

import spirvana
from spirvana import ir
from support.suites import RoundingError

_MOST_ULPS = 3
_ALMOST = 1e-3
_LOOSE = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-5, "float64": 1e-12}


def _as_program(path):
    """Makes `main` take `@inputs` as arguments, and return what its check would compare.

    Otherwise the compiler could fold the whole program, and no kernel would be tested.
    """
    module = spirvana.parse(path)
    main = ir.symbol_in(module, "main")
    checks = list(main.find_all("stablehlo.custom_call"))
    arguments = []
    for call in list(main.find_all("func.call")):
        if call.attr("callee", ir.SymbolRefAttr).root == "inputs":
            constants = ir.symbol_in(module, "inputs").body.terminator.operands
            arguments += [np.array(value.op.attributes["value"].array()) for value in constants]
            call.replace_with([main.body.add_argument(result.type) for result in call.results])
    kinds = [check.attributes["call_target_name"].value for check in checks]
    compared = [value for check in checks for value in check.operands]
    main.body.terminator.set_operands(compared)
    for check in checks:
        check.erase()
    types = (tuple(value.type for value in each) for each in (main.body.arguments, compared))
    main.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(*types))
    main.attributes.pop("res_attrs", None)
    return module, arguments, kinds


def _ulps(found, wanted):
    def ordered(array):
        signed = array.view(f"i{array.itemsize}").astype(object)
        return np.where(signed < 0, -(signed + 2 ** (8 * array.itemsize - 1)), signed)

    return abs(ordered(found) - ordered(wanted))


def _compare(kind, found, wanted, is_strict):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), (
        f"got {found.dtype}{found.shape}"
    )
    if found.dtype.kind in "biu":
        np.testing.assert_array_equal(found, wanted)
        return
    part = found.real.dtype
    if not is_strict:
        wide = found.astype(np.complex128), wanted.astype(np.complex128)
        sizes = np.abs(wide[1][np.isfinite(wide[1])])
        floor = _LOOSE[part.name] * (np.median(sizes) if sizes.size else 0)
        np.testing.assert_allclose(*wide, _LOOSE[part.name], _ALMOST if "almost" in kind else floor)
        return
    found, wanted = (np.ascontiguousarray(x).reshape(-1).view(part) for x in (found, wanted))
    wide = found.astype(np.float64), wanted.astype(np.float64)
    if kind == "check.expect_close":
        is_finite = np.isfinite(wide[0]) & np.isfinite(wide[1])
        np.testing.assert_array_equal(wide[0][~is_finite], wide[1][~is_finite])
        worst = _ulps(found[is_finite], wanted[is_finite]).max(initial=0)
        assert worst <= _MOST_ULPS, f"{worst} ulps apart"
    else:
        np.testing.assert_allclose(*wide, rtol=0, atol=_ALMOST if "almost" in kind else 0)


def check(path, device=None):
    module, arguments, kinds = _as_program(path)
    results = list(map(np.asarray, spirvana.compile(module, device=device)(*arguments)))
    for kind, found, wanted in zip(kinds, results[0::2], results[1::2], strict=True):
        try:
            _compare(kind, found, wanted, is_strict=True)
        except AssertionError as error:
            _compare(kind, found, wanted, is_strict=False)
            raise RoundingError(f"{kind}: {error}") from None
