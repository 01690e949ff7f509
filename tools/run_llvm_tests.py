"""Runs LLVM's value tests, unedited, and checks what they print against their CHECK lines.

Usage: run_llvm_tests.py LLVM [--device D] [NAME...], where LLVM is a checkout of llvm-project 21.
The passes that a test's RUN lines name are not run: the program is compiled as it stands.
"""

import argparse
import contextlib
import io
import re
import subprocess
import sys
from pathlib import Path

import spirvana

DIALECTS = ("Linalg", "Vector", "Arith", "Complex")


def find_tests(llvm, names):
    root = llvm / "mlir/test/Integration/Dialect"
    paths = [path for name in DIALECTS for path in sorted(root.glob(f"{name}/CPU/*.mlir"))]
    return [path for path in paths if not names or path.stem in names]


def printed_by(path, device):
    entry = re.search(r"\s-e[ =](\w+)", path.read_text())
    program = spirvana.compile(path, entry[1] if entry else None, device)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        program()
        program.device.synchronize()
    return printed.getvalue()


def failure(path, device):
    """Why the test fails, or None."""
    try:
        printed = printed_by(path, device)
    except spirvana.Error as error:
        return f"{type(error).__name__}: {error}".replace(f"{path.parent}/", "")
    flags = ["--match-full-lines"] if "--match-full-lines" in path.read_text() else []
    command = [sys.executable, "-m", "filecheck", str(path), *flags]
    checked = subprocess.run(command, input=printed, capture_output=True, text=True)
    return f"wrong output: {checked.stderr}{checked.stdout}" if checked.returncode else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llvm", type=Path)
    parser.add_argument("names", nargs="*", help="such as broadcast (default: all)")
    parser.add_argument("--device", default="sim")
    parser.add_argument("--verbose", action="store_true", help="print whole messages")
    options = parser.parse_intermixed_args()
    paths = find_tests(options.llvm, options.names)
    if not paths:
        parser.error(f"{options.llvm} holds no such tests")
    passed = 0
    for path in paths:
        reason = failure(path, options.device)
        passed += reason is None
        if reason:
            shown = reason if options.verbose else reason.partition("\n")[0]
            print(f"{path.parents[1].name}/{path.stem}: {shown}", flush=True)
    print(f"{passed} of {len(paths)} pass")


if __name__ == "__main__":
    main()
