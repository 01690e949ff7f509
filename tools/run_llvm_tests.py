"""Runs LLVM's value tests, unedited, and checks what they print against their CHECK lines.

Usage: run_llvm_tests.py LLVM [--device D] [NAME...], where LLVM is a checkout of llvm-project 21.
The passes that a test's RUN lines name are not run: the program is compiled as it stands.
"""

import argparse
import contextlib
import io
import re
from pathlib import Path

import spirvana

DIALECTS = ("Linalg", "Vector", "Arith", "Complex")
CHECK = re.compile(
    r"CHECK(?:-(?P<kind>NEXT|SAME|NOT|COUNT-(?P<count>\d+)))?"
    r"(?P<literal>\{LITERAL\})?:(?P<text>.*)"
)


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
    return first_mismatch(path.read_text(), printed)


def first_mismatch(test, printed):
    """Matches as LLVM's FileCheck does. The package `filecheck` errs on `CHECK-SAME` after `[`."""
    if not CHECK.search(test) or not printed:
        return "nothing is printed, or no CHECK line judges it"
    printed, position, forbidden = squeezed(printed), 0, []
    for check in CHECK.finditer(test):
        pattern = pattern_of(check, whole_line="--match-full-lines" in test)
        if check["kind"] == "NOT":
            forbidden.append(pattern)
            continue
        for _ in range(int(check["count"] or 1)):
            found = pattern.search(printed, position)
            skipped = printed[position : found.start()] if found else ""
            lines = {"SAME": 0, "NEXT": 1}.get(check["kind"], skipped.count("\n"))
            is_placed = found and skipped.count("\n") == lines
            if not is_placed or any(each.search(skipped) for each in forbidden):
                return f"wrong output at {check[0]}\n{printed}"
            position, forbidden = found.end(), []
    if any(each.search(printed, position) for each in forbidden):
        return f"wrong output at the end\n{printed}"
    return None


def pattern_of(check, whole_line):
    text = squeezed(check["text"]).strip()
    parts = [text] if check["literal"] else re.split(r"\{\{(.*?)\}\}", text)
    pattern = "".join(f"(?:{x})" if at % 2 else re.escape(x) for at, x in enumerate(parts))
    return re.compile(f"^ *{pattern} *$" if whole_line else pattern, re.MULTILINE)


def squeezed(text):
    return re.sub(r"[ \t]+", " ", text)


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
