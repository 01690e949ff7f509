"""The grammar of the command line."""

import argparse
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import spirvana

_DESCRIPTION = "MLIR to SPIR-V to any Vulkan GPU."
_SOURCE_HELP = "a .mlir, .spv, .onnx or .pt2 file, or - for standard input"


def _grid(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,18}([,x][0-9]{1,18}){0,2}", text.replace(" ", "")):
        raise argparse.ArgumentTypeError(f"expected X,Y,Z in workgroups, got {text!r}")
    return (*map(int, re.split("[,x]", text)), 1, 1)[:3]


def _positive(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", text):
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _setting(text: str) -> tuple[int | str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected ID=VALUE or NAME=VALUE, got {text!r}")
    return int(name) if name.isdecimal() else name, value


def _add_compiler_options(parser: argparse.ArgumentParser, fallback: str) -> None:
    from spirvana.target import PROFILES

    parser.add_argument(
        "--entry", metavar="F", help="the function to call (default: main, else the only one)"
    )
    parser.add_argument(
        "--target",
        metavar="T",
        choices=PROFILES,
        help=f"%(choices)s (default: the module's spirv.target_env, else {fallback})",
    )
    parser.add_argument(
        "--demote-f64",
        action="store_true",
        help="compute f64 in f32, and so need no f64 of a device",
    )
    parser.add_argument(
        "--tune",
        action="store_true",
        help="time the schedules of heavy kernels on the device, and remember the fastest",
    )
    parser.add_argument(
        "--tune-seconds",
        dest="tune",
        metavar="N",
        type=_positive,
        help="the same, with another budget than 60 seconds",
    )


def _add_call_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a .mlir, .spv, .onnx or .pt2 file, a saved program's folder, or -",
    )
    _add_compiler_options(parser, "the device's")
    parser.add_argument(
        "--input",
        metavar="X",
        action="append",
        default=[],
        help="an argument: a .npy file or a literal such as 2x2xf32=1,2,3,4, after NAME= if it "
        "goes by name; or an .npz whose keys are names or arg0, arg1, ...",
    )
    parser.add_argument("--grid", metavar="X,Y,Z", type=_grid, help="workgroups of a bare kernel")
    parser.add_argument(
        "--specialize",
        metavar="ID=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="sets a specialization constant, by id or name",
    )
    parser.add_argument(
        "--device", metavar="D", help="vulkan, sim, sim:TARGET, or a number from `spirvana devices`"
    )


def _add_filter_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help=_SOURCE_HELP)
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="default: stdout")
    for flag, text in {
        "--split-input-file": "treat the parts between `// -----` lines as separate inputs",
        "--verify-diagnostics": "succeed if the errors are those that expected-error comments name",
        "--mlir-print-op-generic": "print ops in the generic form",
        "--allow-unregistered-dialect": "has no effect: they are always allowed",
    }.items():
        parser.add_argument(flag, action="store_true", help=text)


def _define_run(parser: argparse.ArgumentParser) -> None:
    _add_call_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="an .npz for out0, out1, ..., or an .npy for one"
    )
    parser.add_argument(
        "--check", action="store_true", help="compare each kernel with the checking simulator"
    )


def _define_compile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_SOURCE_HELP)
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="OUT.spv for one kernel, else a folder"
    )
    _add_compiler_options(parser, "vulkan1.2")
    parser.add_argument(
        "--device", metavar="D", help="compile for this device, with what --tune has found for it"
    )
    parser.add_argument(
        "--mlir-print-ir-after-all", action="store_true", help="print the IR after each pass"
    )


def _define_opt(parser: argparse.ArgumentParser) -> None:
    from spirvana.compiler.passes import PASSES

    _add_filter_options(parser)
    parser.add_argument(
        "--load", metavar="FILE.py", action="append", help="run a file that registers passes"
    )
    parser.add_argument("--pass-pipeline", metavar="P", help="such as 'builtin.module(inline,cse)'")
    parser.add_argument(
        "--mlir-print-ir-after-all", action="store_true", help="print the IR after each pass"
    )
    names = "".join(f"\n  --{name}" for name in sorted(PASSES))
    parser.epilog = f"passes, run in the order given; options go as --PASS='a=1 b=2':{names}"


def _define_translate(parser: argparse.ArgumentParser) -> None:
    _add_filter_options(parser)
    direction = parser.add_mutually_exclusive_group(required=True)
    for flag, text in {
        "--serialize-spirv": "spirv dialect to binary",
        "--deserialize-spirv": "binary to spirv dialect",
        "--test-spirv-roundtrip": "spirv dialect to binary and back",
    }.items():
        direction.add_argument(flag, action="store_true", help=text)
    parser.add_argument(
        "--no-implicit-module", action="store_true", help="has no effect: it is never needed"
    )


def _define_link(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help=".spv, or .mlir with spirv.modules; - for stdin"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", default="-", help="a binary if OUT.spv (default: stdout)"
    )


def _define_layout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_SOURCE_HELP)
    parser.add_argument(
        "--rule",
        metavar="R",
        choices=("vulkan", "std140", "std430", "scalar", "dx", "c"),
        help="%(choices)s; for buffers that have no layout yet (default: vulkan)",
    )


def _define_bench(parser: argparse.ArgumentParser) -> None:
    _add_call_options(parser)
    parser.add_argument(
        "--repeat", metavar="N", type=_positive, default=20, help="timed calls (default: 20)"
    )


def _define_devices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="test each Vulkan device against NumPy, and report"
    )
    parser.add_argument("--device", metavar="D", help="only this one: a number, sim or sim:TARGET")


_COMMANDS = {
    "run": ("compile and run a program", _define_run),
    "compile": ("write SPIR-V, or a folder that runs without the compiler", _define_compile),
    "opt": ("run passes, as mlir-opt does", _define_opt),
    "translate": ("convert between the spirv dialect and binaries", _define_translate),
    "link": ("combine SPIR-V modules into one", _define_link),
    "layout": ("show each buffer's offsets, strides, padding and NumPy dtype", _define_layout),
    "bench": ("show each kernel's device time, bandwidth and source lines", _define_bench),
    "devices": ("list the devices, or test them", _define_devices),
}


def _take_passes(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Separates `--PASS` and `--PASS=OPTIONS`, which argparse cannot tell from file names."""
    from spirvana.compiler.passes import PASSES
    from spirvana.ir.pass_manager import is_registered

    if any(argument.partition("=")[0] == "--load" for argument in arguments):
        from spirvana.cli.plugins import load_plugins

        load_plugins(arguments)
    others, passes = [], []
    for argument in arguments:
        name, _, options = argument.removeprefix("--").partition("=")
        if argument.startswith("--") and (name in PASSES or is_registered(name)):
            passes.append(f"{name}{{{options}}}")
        else:
            others.append(argument)
    return others, passes


def _attach_negative_inputs(arguments: list[str]) -> list[str]:
    """Joins `--input -inf` into one word, since argparse would take the value for an option."""
    joined: list[str] = []
    for word in arguments:
        if joined[-1:] == ["--input"] and re.match(r"-([0-9.]|inf|nan)", word, re.IGNORECASE):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Exits with status 2 if the command line is wrong."""
    arguments = list(argv)
    command = arguments[0] if arguments else ""
    # Asking for the terminal's width, and defining the other commands, would slow every start.
    style: dict[str, Any] = {
        "formatter_class": partial(argparse.RawDescriptionHelpFormatter, width=100),
        "allow_abbrev": False,
    }
    parser = argparse.ArgumentParser("spirvana", description=_DESCRIPTION, **style)
    parser.add_argument("--version", action="version", version=f"spirvana {spirvana.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in [command] if command in _COMMANDS else _COMMANDS:
        summary, define = _COMMANDS[name]
        subparser = commands.add_parser(name, help=summary, description=summary, **style)
        if name == command:
            define(subparser)

    arguments = _attach_negative_inputs(arguments)
    if command in ("opt", "translate"):
        # LLVM's tools take long options with one dash too.
        arguments = [re.sub(r"^-(?=[a-z]{2}[\w-]+(=|$))", "--", word) for word in arguments]
    passes: list[str] = []
    if command == "opt":
        arguments, passes = _take_passes(arguments)
    options = parser.parse_args(arguments)
    options.passes = passes
    if passes and options.pass_pipeline:
        parser.error("--pass-pipeline cannot be combined with single passes")
    return options
