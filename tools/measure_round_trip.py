"""Measures how many of the valid .spv files in some folders survive binary → text → binary.

A file survives if the result passes spirv-val and is the same module but for the numbers of its
ids, the order of its blocks and declarations, and declarations that were there twice.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

import spirvana
from spirvana import binary
from spirvana.binary.constructs import merge_of, targets_of
from spirvana.binary.index import LINES, Index, is_type

VALIDATION_FLAGS = ([], ["--scalar-block-layout"], ["--before-hlsl-legalization"])
POOLED = ("OpConstant", "OpUndef", "OpString", "OpExtInstImport", "OpType")


class Shapes:
    """Numbers each distinct description, so that comparing nested ones is cheap."""

    def __init__(self):
        self.numbers = {}

    def __call__(self, *description):
        return self.numbers.setdefault(description, f"<{description[0]} #{len(self.numbers)}>")


class Canonical:
    """The facts of a module, with each id replaced by a description that has no numbering."""

    def __init__(self, data, shapes):
        self.index = index = Index(binary.decode(data))
        self.shapes = shapes
        self.described = {}
        self.facts = Counter({("version", index.header.version): 1})
        self.facts.update(("capability", name) for name in set(index.capabilities))
        self.facts.update(("extension", name) for name in set(index.extensions))
        # Declarations come before definitions, and each keep their order.
        for position, result in enumerate(index.functions):
            self.described[result] = f"<function {position}>"
        seen = Counter()
        for instruction in index.globals:
            if instruction.result and not instruction.name.startswith(POOLED):
                seen[instruction.name] += 1
                self.described[instruction.result] = (
                    f"<{instruction.name} {seen[instruction.name]}>"
                )
        for function in index.functions.values():
            self.add_function(function)
        for instruction in index.globals:
            self.add_global(instruction)

    def add_global(self, instruction):
        if not instruction.name.startswith(POOLED):
            self.facts[self.describe(instruction)] += 1
        elif instruction.name == "OpTypeStruct" or self.annotations(instruction.result):
            self.facts[self.describe(instruction)] = 1

    def add_function(self, function):
        owner = self.described[function.definition.result]
        blocks = self.in_flow_order(function)
        for position, parameter in enumerate(function.parameters):
            self.described[parameter.result] = f"{owner} parameter {position}"
        bodies = [[i for i in block.body if self.is_ordered(i)] for block in blocks]
        for number, (block, body) in enumerate(zip(blocks, bodies, strict=True)):
            for position, instruction in enumerate([block.label, *body]):
                self.described[instruction.result] = f"{owner} {number}.{position}"
        header = [function.definition, *function.parameters, *function.lines]
        self.facts.update(map(self.describe, header))
        for number, (block, body) in enumerate(zip(blocks, bodies, strict=True)):
            for position, instruction in enumerate([block.label, *body]):
                self.facts[owner, number, position, *self.describe(instruction)] += 1
            lines = (instruction for instruction in block.body if instruction.name in LINES)
            self.facts.update((owner, number, *self.describe(line)) for line in lines)

    @staticmethod
    def is_ordered(instruction):
        return instruction.name not in LINES and not instruction.name.startswith(POOLED)

    @staticmethod
    def in_flow_order(function):
        blocks = {block.id: block for block in function.blocks}
        order = {}
        pending = list(reversed(blocks))
        while pending:
            block = blocks[pending.pop()]
            if order.setdefault(block.id, None) is None:
                order[block.id] = block
                merge = merge_of(block)
                pending += [*(targets_of(merge) if merge else ()), *targets_of(block.body[-1])]
        return list(order.values())

    def annotations(self, result):
        index = self.index
        found = list(index.decorations.get(result, ()))
        if result in index.names:
            found.append(("name", index.names[result]))
        if result and index[result].name == "OpTypeStruct":
            for member in range(len(index[result].operands)):
                decorations = index.member_decorations.get((result, member), ())
                found += [(member, *decoration) for decoration in decorations]
                if (result, member) in index.member_names:
                    found.append((member, "name", index.member_names[result, member]))
        return tuple(sorted({repr([*map(self.operand, entry)]) for entry in found}))

    def describe(self, instruction):
        if instruction.name == "OpTypeStruct":
            operands = [*map(self.member, instruction.operands)]
        elif is_type(instruction) or instruction.name.startswith(SCOPED):
            operands = [*map(self.by_value, instruction.operands)]
        else:
            operands = [*map(self.operand, instruction.operands)]
        if instruction.name == "OpPhi":
            operands = sorted(set(zip(operands[::2], operands[1::2], strict=True)))
        result_type = instruction.type and self.operand(binary.Id(instruction.type))
        return (instruction.name, result_type, *operands, self.annotations(instruction.result))

    def member(self, type_id):
        """Structs can be recursive, so a pointer among their members stands for its target."""
        definition = self.index[type_id]
        if definition.name in ("OpTypeArray", "OpTypeRuntimeArray"):
            length = [*map(self.by_value, definition.operands[1:])]
            return (self.member(definition.operands[0]), *length, self.annotations(type_id))
        if definition.name == "OpTypePointer":
            pointee = self.index[definition.operands[1]]
            return (definition.operands[0], pointee.name, self.annotations(pointee.result))
        return self.operand(type_id)

    def by_value(self, operand):
        """Array lengths, scopes and semantics are numbers in the dialect, with no signedness."""
        definition = self.index[operand] if type(operand) is binary.Id else None
        if definition and definition.name == "OpConstant":
            return (definition.operands[0], self.index[definition.type].name)
        return self.operand(operand)

    def operand(self, operand):
        if type(operand) is not binary.Id:
            return operand
        if operand not in self.described:
            self.described[operand] = self.shapes(*self.describe(self.index[operand]))
        return self.described[operand]


SCOPED = ("OpAtomic", "OpGroup", "OpControlBarrier", "OpMemoryBarrier", "OpCooperative", "OpRead")


def differences(before, after):
    """The facts that only one of two binaries has."""
    shapes = Shapes()
    old, new = Canonical(before, shapes).facts, Canonical(after, shapes).facts
    return [f"lost {fact}" for fact in old - new] + [f"gained {fact}" for fact in new - old]


def complaint(data, flags):
    done = subprocess.run(["spirv-val", *flags, "-"], input=data, capture_output=True)
    return (done.stdout + done.stderr).decode(errors="replace") if done.returncode else ""


def failure(data, flags):
    try:
        result = spirvana.serialize(spirvana.parse(str(spirvana.deserialize(data))))
    except spirvana.Error as error:
        return str(error)
    return complaint(result, flags) or "\n".join(differences(data, result)[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    folders = parser.parse_args().folders
    counts = Counter()
    for path in sorted(path for folder in folders for path in folder.rglob("*.spv")):
        data = path.read_bytes()
        flags = next((flags for flags in VALIDATION_FLAGS if not complaint(data, flags)), None)
        if flags is None:
            counts["invalid"] += 1
        elif reason := failure(data, flags):
            counts["failed"] += 1
            print(f"{path}: {reason}")
        else:
            counts["survived"] += 1
    valid = counts["survived"] + counts["failed"]
    print(f"{counts['survived']} of {valid} valid files survive; {counts['invalid']} are invalid")
    return 0 if valid and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
