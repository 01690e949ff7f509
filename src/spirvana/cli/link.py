"""`spirvana link`."""

from argparse import Namespace

from spirvana import ir
from spirvana.cli.files import read_input, write_output
from spirvana.compiler.api import serialize
from spirvana.compiler.sources import to_module
from spirvana.dialects import builtin
from spirvana.errors import InvalidError
from spirvana.ir.process import working_on_ir
from spirvana.transforms.spirv.link import link
from spirvana.transforms.spirv.modules import spirv_modules


@working_on_ir()
def run(options: Namespace) -> None:
    modules = []
    for path in options.files:
        source = read_input(path)
        found = list(spirv_modules(to_module(source)))
        if not found:
            raise InvalidError(f"{source.name} holds no spirv.module; lower it first")
        if isinstance(source.content, bytes):
            for op in found[0].walk():
                op.location = ir.Location(ir.Source(source.name))  # For errors that name the file.
        modules += found
    result = builtin.module()
    result.body.insert(link(modules))
    ir.verify(result)
    if options.output.endswith(".spv"):
        write_output(options.output, serialize(result))
    else:
        write_output(options.output, str(result).encode(errors="surrogateescape"))
