"""`spirvana translate`."""

from argparse import Namespace

from spirvana import ir
from spirvana.cli.files import read_input
from spirvana.cli.filters import print_module, run_filter
from spirvana.compiler.api import deserialize, serialize
from spirvana.errors import InvalidError


def run(options: Namespace) -> int:
    source = read_input(options.file)
    if options.deserialize_spirv != isinstance(source.content, bytes):
        expected = "a SPIR-V binary" if options.deserialize_spirv else "MLIR text"
        raise InvalidError(f"{source.name} is not {expected}")

    def change(module: ir.Operation) -> bytes:
        if options.serialize_spirv:
            return serialize(module)
        if options.test_spirv_roundtrip:
            module = deserialize(serialize(module))
        return print_module(module, options)

    return run_filter(source, options, change)
