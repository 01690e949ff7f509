"""Filters a PNG with the GLSL shader edges.comp. It needs Pillow, and glslang on the PATH.

Usage: filter_png.py IN.png OUT.png [--strength 0.5] [--device D]
"""

import argparse
import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import spirvana

SHADER = Path(__file__).with_name("edges.comp")
WORKGROUP_SIDE = 8


def compile_glsl(path):
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "shader.spv")
        subprocess.run(["glslang", "-V", "--quiet", path, "-o", binary], check=True)
        return binary.read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--strength", type=float, default=0.5)
    parser.add_argument("--device")
    options = parser.parse_args()

    program = spirvana.compile(compile_glsl(SHADER), device=options.device)
    picture = np.asarray(Image.open(options.input).convert("RGBA"))  # (height, width, 4) of uint8
    result = np.empty_like(picture)
    height, width, _ = picture.shape
    grid = (math.ceil(width / WORKGROUP_SIDE), math.ceil(height / WORKGROUP_SIDE))
    program(picture=picture, result=result, strength=options.strength, grid=grid)
    Image.fromarray(result).save(options.output)


if __name__ == "__main__":
    main()
