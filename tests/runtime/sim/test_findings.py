"""The simulator can go on after a failed check, and a check can be switched off."""

import numpy as np
import pytest

import spirvana
from spirvana.runtime.sim import Simulator
from support.shaders import buffers, compile_glsl, counting, run, zeros


@pytest.fixture(scope="module")
def faulty():
    return compile_glsl(
        buffers(data="uint", result="uint") + "shared uint flag, never;",
        """for (int k = 0; k < 3; k++) flag = 1;
        barrier();
        result[i] = data[i + 2] + flag;
        result[i + 6] = 7;
        if (never == 12345) result[i] = 0;
        if (i == 0) barrier();""",
        "-g",
        size=4,
    )


def test_each_finding_is_collected_once_and_the_run_ends(faulty):
    device = spirvana.device(Simulator("keep-going"))
    with pytest.warns(RuntimeWarning) as warned:
        for _ in range(2):
            _, result = run(faulty, counting(5), zeros(8), device=device)
    assert result.tolist() == [3, 4, 5, 1, 0, 0, 7, 7]
    checks = [each.check for each in device.findings]
    assert checks == ["race", "bounds", "bounds", "uninitialized", "divergence"]
    assert [str(each.message) for each in warned] == list(map(str, device.findings))
    assert "race on the workgroup variable 'flag'" in device.findings[0].message
    assert "the buffer 'data' (binding 0)" in device.findings[1].message


def test_an_ignored_check_leaves_the_others_on(faulty):
    options = []
    for check, message in [
        ("race", "race"),
        ("bounds", "out of bounds"),
        ("uninitialized", "uninitialized"),
        ("divergence", "divergent"),
    ]:
        with pytest.raises(spirvana.ExecutionError, match=message):
            run(faulty, counting(5), zeros(8), device="sim:" + ",".join(options))
        options.append(f"ignore={check}")
    device = spirvana.device("sim:h100," + ",".join(options))
    assert run(faulty, counting(5), zeros(8), device=device)[1][:4].tolist() == [3, 4, 5, 1]
    assert not device.findings


def test_an_undefined_value_can_be_passed_over():
    binary = compile_glsl(buffers(x="float"), "x[i] = sqrt(x[i]);", size=2)
    (roots,) = run(binary, np.float32([-1, 4]), device="sim:ignore=undefined")
    assert roots[1] == 2


def test_an_endless_loop_still_ends_the_run():
    binary = compile_glsl(buffers(x="uint"), "while (x[0] == 0) {}", size=1)
    with pytest.raises(spirvana.ExecutionError, match="step limit"):
        run(binary, zeros(1), device="sim:keep-going,steps=1000")
