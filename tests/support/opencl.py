"""Runs `opencl2.2` kernels on PoCL."""

import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from support.kernels import build
from support.oracles import missing


def launch(source, arguments, blocks, threads):
    if not find_spec("pyopencl"):
        missing("pyopencl")
    binary = build(source, target="opencl2.2").kernels[0].spirv
    command = [sys.executable, Path(__file__).with_name("opencl_host.py")]
    done = subprocess.run(
        command, input=pickle.dumps((binary, arguments, blocks, threads)), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    results = pickle.loads(done.stdout) or missing("an OpenCL driver that takes SPIR-V")
    for array, result in zip(arguments, results, strict=True):
        if isinstance(array, np.ndarray):
            array[...] = result
