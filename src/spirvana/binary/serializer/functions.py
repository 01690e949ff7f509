"""Writes functions and graphs: the signature, then the blocks."""

from spirvana import ir
from spirvana.binary.encoder import append_instruction
from spirvana.binary.serializer.body import Body
from spirvana.binary.serializer.control_flow import flatten
from spirvana.binary.serializer.operands import array_of, control_of, dictionary_of
from spirvana.binary.serializer.sections import Section
from spirvana.binary.serializer.state import ModuleState


def write_function(module: ModuleState, op: ir.Operation) -> None:
    body, has_body = Body(module), bool(op.regions[0].blocks)
    words = module.take_lines() + _signature(body, op)
    blocks = flatten(body, op) if has_body else []
    for block in blocks:
        append_instruction(words, "OpLabel", [block.label])
        if block is body.entry:
            words += body.variables
        for phi in block.phis:
            pairs = ((values[phi.position], source) for source, values in block.edges.items())
            operands = [word for pair in pairs for word in pair]
            append_instruction(words, "OpPhi", [phi.type, phi.result, *operands])
        words += block.words
    append_instruction(words, "OpFunctionEnd", [])
    module.out.words[Section.DEFINITIONS if has_body else Section.DECLARATIONS] += words


def _signature(body: Body, op: ir.Operation) -> list[int]:
    module = body.module
    signature = op.attr("function_type", ir.TypeAttr).value
    assert isinstance(signature, ir.FunctionType)
    arguments = op.body.arguments if op.regions[0].blocks else []
    if arguments:
        signature = signature.replace(inputs=tuple(map(body.type_of, arguments)))
    function_type = module.types[signature]
    result_type = module.types[signature.results[0] if signature.results else ir.NONE]
    result, control = module.id_of(op), control_of(op, "function_control")
    words: list[int] = []
    append_instruction(words, "OpFunction", [result_type, result, control, function_type])
    module.annotate(result, op.attributes, op.symbol_name)
    attributes = array_of(op, "arg_attrs")
    for position, type_ in enumerate(signature.inputs):
        parameter = module.out.new_id()
        append_instruction(words, "OpFunctionParameter", [module.types[type_], parameter])
        if arguments:
            body.ids[arguments[position]] = parameter
        if attributes:
            module.annotate(parameter, dictionary_of(attributes[position]))
    return words


def write_graph(module: ModuleState, op: ir.Operation) -> None:
    if not op.regions[0].blocks:
        raise op.invalid("needs a body to be serialized")
    body, u32 = Body(module), module.constants.u32
    inputs, outputs = op.body.arguments, op.body.terminator.operands
    parts = [module.types[value.type] for value in (*inputs, *outputs)]
    graph_type = module.out.shared("OpTypeGraphARM", None, [len(inputs), *parts])
    body.add("OpGraphARM", [graph_type, module.id_of(op)])
    module.annotate(module.id_of(op), op.attributes, op.symbol_name)
    for position, value in enumerate(inputs):
        body.ids[value] = body.compute("OpGraphInputARM", value.type, [u32(position)])
    for inner in op.body.ops[:-1]:
        module.current = inner
        body.write(inner)
    for position, value in enumerate(outputs):
        body.add("OpGraphSetOutputARM", [body.id_of(value), u32(position)])
    body.add("OpGraphEndARM", [])
    module.out.words[Section.GRAPHS] += body.block.words
