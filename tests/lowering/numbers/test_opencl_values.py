"""The same tables as Kernel modules on PoCL, where OpenCL.std supplies the functions."""

from dataclasses import replace

import numpy as np
import pytest

from support.elementwise import WORKGROUP, Runner, where
from support.number_cases import approximate_cases, exact_cases, integer_cases
from support.number_reference import F16, F32, F64, I8, I64
from support.opencl import launch

OPENCL_ULP = 16  # The loosest bound in OpenCL's specification, that of pow and erf.


class OpenCLRunner(Runner):
    def run(self, text, *arrays, grid):
        launch(text, list(arrays), grid[0], WORKGROUP)


def test_integers():
    OpenCLRunner(None).check([case for type in (I8, I64) for case in integer_cases(type)])


def test_exact_float_ops():
    OpenCLRunner(None, lanes=2).check([case for type in (F16, F32) for case in exact_cases(type)])


@pytest.mark.parametrize("type", [F32, F64], ids=str)
def test_functions(type):
    cases = []
    for case in approximate_cases(type):
        # PoCL's exp overflows a little early, so stay below the very top of the range.
        exact = np.atleast_2d(case.reference(*(values for _, values in case.operands)))[0]
        is_at_top = (abs(exact) > type.info.max * 0.999) & (abs(exact) <= type.info.max)
        cases.append(replace(case, operands=where(~is_at_top, case.operands), ulp=OPENCL_ULP))
    OpenCLRunner(None).check(cases)
