"""Reads a graph of SPV_ARM_graph: a function of one block, with numbered inputs and outputs."""

from spirvana import ir
from spirvana.binary.deserializer.globals import Globals, location_of
from spirvana.binary.deserializer.instructions import Instructions
from spirvana.binary.index import Function
from spirvana.binary.instructions import Instruction
from spirvana.errors import UnsupportedError


def read_graph(globals_: Globals, graph: Function, is_entry_point: bool) -> ir.Operation:
    definition = graph.definition
    count, *parts = globals_.index.expect(
        definition, definition.type or 0, "OpTypeGraphARM"
    ).operands
    types = tuple(globals_.types.get(definition, part) for part in parts)
    block = ir.Block(types[:count])
    values: dict[int, ir.Value] = {}
    outputs: dict[int, ir.Value] = {}
    instructions = Instructions(globals_, block, values.get)

    def position(user: Instruction, indices: tuple[int, ...], limit: int) -> int:
        if len(indices) > 1:
            raise UnsupportedError(f"{user.where()}: the dialect has no form for element indices")
        number = globals_.evaluation.integer(user, indices[0])
        if number >= limit:
            raise user.invalid(f"its index is {number}, but the graph has only {limit}")
        return number

    for instruction in graph.blocks[0].body[:-1]:
        instructions.current, operands = instruction, instruction.operands
        if instruction.name == "OpGraphInputARM":
            number = position(instruction, operands, len(block.arguments))
            values[instruction.result or 0] = block.arguments[number]
        elif instruction.name == "OpGraphSetOutputARM":
            number = position(instruction, operands[1:], len(types[count:]))
            outputs[number] = instructions.value(operands[0])
        elif results := block.insert(instructions.read(instruction)).results:
            values[instruction.result or 0] = results[0]
    location = location_of(definition)
    ordered = [outputs[number] for number in sorted(outputs)]
    block.insert(ir.Operation("spirv.ARM.GraphOutputs", ordered, location=location))
    attributes = globals_.annotations(definition)
    attributes["function_type"] = ir.TypeAttr(ir.FunctionType(types[:count], types[count:]))
    attributes["entry_point"] = ir.TRUE if is_entry_point else ir.FALSE
    return ir.Operation("spirv.ARM.Graph", (), (), attributes, [ir.Region([block])], (), location)
