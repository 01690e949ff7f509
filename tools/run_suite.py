"""Runs ONNX's node tests, or StableHLO's `testdata`, and prints each failure and the pass rate.

python tools/run_suite.py onnx
python tools/run_suite.py stablehlo --folder stablehlo/testdata
"""

import argparse
import os
import random
import re
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import suites

SCATTER_WEIGHT = 1 / 20
"""Nearly half of StableHLO's files test `scatter` alone."""


def onnx_checks(options):
    from support import onnx_suite

    cases = [case for name in onnx_suite.generators() for case in onnx_suite.cases_of(name)]
    return {case.name: partial(onnx_suite.check, case, options.device or "CPU") for case in cases}


def stablehlo_checks(options):
    from support import stablehlo_suite

    paths = sorted(options.folder.glob("*.mlir"))
    return {path.stem: partial(stablehlo_suite.check, path, options.device) for path in paths}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=["onnx", "stablehlo"])
    parser.add_argument("--folder", type=Path, default=Path("stablehlo/testdata"))
    parser.add_argument("--device")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=int, default=120, help="the limit for one case")
    parser.add_argument("--match", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sample", type=int, metavar="N", help="only N cases, chosen by a seed")
    options = parser.parse_args()

    checks = onnx_checks(options) if options.suite == "onnx" else stablehlo_checks(options)
    names = [name for name in checks if re.search(options.match, name)]
    if not names:
        parser.error("there are no such cases")
    names = random.Random(0).sample(names, min(options.sample or len(names), len(names)))
    verdicts = suites.run_all({name: checks[name] for name in names}, options.jobs, options.seconds)
    shares = dict.fromkeys(suites.KINDS, 0.0)
    for verdict in verdicts:
        shares[verdict.kind] += SCATTER_WEIGHT if verdict.name.startswith("scatter") else 1
    print(", ".join(f"{kind} {share / sum(shares.values()):.1%}" for kind, share in shares.items()))
    return 1 if shares[suites.WRONG] or shares[suites.CRASHED] else 0


if __name__ == "__main__":
    sys.exit(main())
