"""What only a fresh process shows: other drivers, no driver, leaks, Ctrl-C and exit."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spirvana.plan import GRID, Launch, Parameter, Plan
from spirvana.plan.folder import save
from support import plans
from support.oracles import old_lavapipe

PRELUDE = """
import sys
import numpy as np
from spirvana.runtime.program import load
program = load(sys.argv[1])
x = np.arange(5, dtype=np.float32)
"""


def start(folder, plan, script, env=None):
    save(plan, folder / "program")
    command = [sys.executable, "-c", PRELUDE + script, folder / "program"]
    return subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def run(*arguments):
    process = start(*arguments)
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out, err


def test_without_a_driver_the_simulator_runs(tmp_path):
    nowhere = str(tmp_path / "none.json")
    env = os.environ | {"VK_DRIVER_FILES": nowhere, "VK_ICD_FILENAMES": nowhere}
    out, err = run(tmp_path, plans.chain_plan(1), "print(load(sys.argv[1])(x))", env)
    assert out == "[0. 2. 4. 6. 8.]\n"
    (line,) = err.splitlines()
    assert "simulator" in line and "Vulkan driver" in line


def test_without_a_loader_the_simulator_runs():
    script = """
import sys, spirvana
from spirvana.runtime.vulkan import loader
loader._LIBRARIES[sys.platform] = "libabsent.so"
print(spirvana.device().name, spirvana.device().name)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.stdout == "sim sim\n" and "libabsent.so is not installed" in line


def test_old_lavapipe_is_silent_under_validation(tmp_path):
    script = "print(program(x), program.device.target.matrix_shapes)"
    env = old_lavapipe() | {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    out, err = run(tmp_path, plans.chain_plan(3), script, env)
    assert (out, "simulator" in err) == ("[ 0.  4.  8. 12. 16.] ()\n", False)


def test_loading_imports_no_compiler(gpu, tmp_path):
    out, _ = run(tmp_path, plans.chain_plan(1), "program(x); print(*sys.modules)")
    packages = {name.split(".")[1] for name in out.split() if name.startswith("spirvana.")}
    verifier = {"binary", "spec", "dialects", "ir", "layout"}
    basics = {"errors", "records", "descriptor_kinds", "scalars"}
    assert packages <= {*basics, "plan", "runtime", "target", *verifier}


def test_exit_with_work_enqueued_and_a_thread_calling(gpu, tmp_path):
    script = """
import threading
def call_forever():
    while True:
        program(x)
threading.Thread(target=call_forever, daemon=True).start()
x = program.device.upload(x)
kept = [program(x) for _ in range(50)]
"""
    assert run(tmp_path, plans.chain_plan(5), script) == ("", "")


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's /proc")
def test_many_calls_leak_nothing(gpu, tmp_path):
    script = """
x = program.device.upload(x[:0])
def measure(calls):
    for _ in range(calls):
        y = program(x)
    program.device.synchronize()
    return int(open("/proc/self/statm").read().split()[1]) * 4096, sys.getallocatedblocks()
before, after = measure(10_000), measure(100_000)
print(after[0] - before[0], after[1] - before[1])
"""
    resident, objects = map(int, run(tmp_path, plans.chain_plan(2), script)[0].split())
    assert resident < 4 << 20 and objects < 500


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_told_to_spawn(gpu, tmp_path):
    script = """
import atexit, multiprocessing, os, spirvana
y = program(program.device.upload(x))
if os.fork() == 0:
    for use in (lambda: program(x), lambda: np.asarray(y), lambda: load(sys.argv[1])):
        try:
            use()
        except spirvana.DeviceError as error:
            print("fork" in str(error) and "spawn" in str(error))
    print(load(sys.argv[1], "sim")(x), flush=True)
    atexit._run_exitfuncs()
    os._exit(0)  # Not through the exit handlers of NVIDIA's driver, after which the parent's hang.
os.wait()
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(*pool.map(program, [x]))
"""
    out, _ = run(tmp_path, plans.chain_plan(1), script)
    assert out == 3 * "True\n" + 2 * "[0. 2. 4. 6. 8.]\n"


def test_saving_and_loading_do_not_copy_the_weights(tmp_path):
    script = """
import tracemalloc
big = program.with_weights({"layer.weight": np.arange(1 << 24, dtype=np.float32)})
tracemalloc.start()
big.save(sys.argv[1])
again = load(sys.argv[1])
print(again.weights["layer.weight"][-1], tracemalloc.get_traced_memory()[1] < 16 << 20)
"""
    plan = plans.accumulator_plan()
    weights = plan.constants[0].replace(shape=(1 << 24,), data=bytes(4))
    out, _ = run(tmp_path, plan.replace(constants=(weights, plan.constants[1])), script)
    assert float(out.split()[0]) == 2**24 - 1 and out.split()[1] == "True"


def test_ctrl_c_interrupts_a_wait(gpu, tmp_path):
    source = """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float data[]; };
    void main() {
      float x = data[0];
      for (int i = 0; i < 50000; i++) x = sin(x) + 1.0;
      if (x == 0.0) data[1] = x;
    }"""
    kernel = plans.glsl_kernel("slow", source)
    plan = Plan(
        "slow", (Parameter("x", "raw"),), (), (kernel,), (Launch(0, GRID, ("x",)),), takes_grid=True
    )
    script = """
program(x, grid=1)
program(program.device.upload(x), grid=(65535, 4))
try:
    print("waiting", flush=True)
    program.device.synchronize()
except KeyboardInterrupt:
    sys.exit(130)
"""
    process = start(tmp_path, plan, script)
    try:
        assert process.stdout.readline() == "waiting\n"
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30) == ("", "")
        assert process.returncode == 130
    finally:
        process.kill()
