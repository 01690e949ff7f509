"""The 2019 spelling of ops and their attributes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spirvana.legacy.launch import rewrite_launches
from spirvana.legacy.names import modern_name
from spirvana.legacy.source import EditedText, Strings
from spirvana.legacy.types import members, memref_layout, rewrite_types

_VALUE = r"%[\w.$-]++"
_OPERANDS = r"(?:[][\s,]|%[\w.$#-]++)*+"
_SYMBOL = r"@[\w.$-]++"
_STRING = r'"\0\d+"'
# An op's name follows its results, or starts a line or a region without being an attribute's key.
_OP = re.compile(
    rf"(?:(?P<result>{_VALUE})(?::\d+)?\s*+=\s*+|(?:^|(?<=[{{}}]))[ \t]*+|(?=spv\.)(?<![\w.@%^]))"
    rf"(?P<name>[a-z][\w.]*+|{_STRING}(?=\s*\())(?![ \t]*[=,])",
    re.MULTILINE,
)
_ABI_ATTRIBUTE = re.compile(
    r"\b(?:spv|spirv)\.(interface_var_abi|entry_point_abi)\s*=\s*{([^{}]*)}"
)
_STORAGE_CLASSES = {"2": "Uniform", "9": "PushConstant", "12": "StorageBuffer"}


@dataclass(frozen=True)
class _Op:
    """Where an op stands in the text."""

    result: str | None
    start: int
    name_start: int
    name_end: int


def rewrite(text: str) -> str:
    strings = Strings()
    text = rewrite_types(strings.hide(text.removeprefix("\ufeff").replace("\0", "\x01")))
    text = _rewrite_attributes(rewrite_launches(text), strings)
    return strings.restore(_Rewriter(text, strings).run())


def _rewrite_attributes(text: str, strings: Strings) -> str:
    source = EditedText(text)
    for match in re.finditer(rf"\bdimension\s*=\s*({_STRING})", text):
        source.replace(*match.span(1), f"#gpu<dim {strings.content(match[1])}>")
    for match in re.finditer(rf"\bop\s*=\s*({_STRING})", text):
        if (kind := strings.content(match[1])) in ("add", "mul"):
            source.replace(*match.span(1), f"#gpu<all_reduce_op {kind}>")
    for match in _ABI_ATTRIBUTE.finditer(text):
        fields = dict(re.findall(r"\b(\w+)\s*=\s*(dense<[^>]*|\d+)", match[2]))
        if match[1] == "entry_point_abi":
            size = re.findall(r"\d+", fields.get("local_size", ""))
            body = f"workgroup_size = [{', '.join(size * 3 if len(size) == 1 else size)}]"
        else:
            body = f"({fields.get('descriptor_set')}, {fields.get('binding')})"
            argument = text[text.rfind("%", 0, match.start()) : match.start()]
            # Today only scalar arguments may name a storage class.
            if "<" not in argument and fields.get("storage_class") in _STORAGE_CLASSES:
                body += ", " + _STORAGE_CLASSES[fields["storage_class"]]
        source.replace(*match.span(), f"spirv.{match[1]} = #spirv.{match[1]}<{body}>")
    return source.edited()


class _Rewriter:
    """Walks the ops in order of appearance. A rule may return a name to replace the usual one."""

    def __init__(self, text: str, strings: Strings) -> None:
        self.source = EditedText(text)
        self.strings = strings
        self.constants: dict[str | None, int] = {}
        self.variables: set[str] = set()
        self.aliases = {
            match[1]: text[match.end() : self.source.type_end(match.end())]
            for match in re.finditer(r"^[ \t]*+(![\w$]+)\s*=\s*", text, re.MULTILINE)
        }
        self.spirv_module_end = self.kernel_module_end = self.kernel_end = 0

    def run(self) -> str:
        for match in _OP.finditer(self.source.text):
            op = _Op(match["result"], match.start(), *match.span("name"))
            is_generic = match["name"].startswith('"')
            old = self.strings.content(match["name"])
            name = modern_name(old)
            if is_generic:
                if name == "gpu.launch_func":
                    self.launch(op)
                name = self.strings.quote(name)
            elif rule := _rule_for(name):
                name = rule(self, op) or name
            self.source.replace(op.name_start, op.name_end, name)
        return self.source.edited()

    def type_at(self, start: int) -> tuple[str, int]:
        end = self.source.type_end(start)
        text = self.source.text[start:end].strip()
        return self.aliases.get(text, text), end

    def spirv_module(self, op: _Op) -> None:
        source = self.source
        header = source.match(rf"({_STRING})\s*({_STRING})\s*(?={{)", op.name_end)
        if not header:
            return
        self.variables.clear()
        self.spirv_module_end = source.group_end(header.end())
        models = [self.strings.content(model) for model in header.groups()]
        lists: dict[str, list[str]] = {"capabilities": [], "extensions": []}
        others = []
        if attributes := source.match(r"attributes\s*(?={)", self.spirv_module_end):
            source.replace(attributes.start(), source.group_end(attributes.end()), "")
            for item in source.items(attributes.end()):
                key = item.partition("=")[0].strip()
                if key in lists:
                    lists[key] = [self.strings.content(name) for name in re.findall(_STRING, item)]
                else:
                    others.append(item)
        capabilities, extensions = (", ".join(names) for names in lists.values())
        requires = f"#spirv.vce<v1.0, [{capabilities}], [{extensions}]>"
        rest = f"attributes {{{', '.join(others)}}} " if others else ""
        source.replace(*header.span(), f" {' '.join(models)} requires {requires} {rest}")

    def module(self, op: _Op) -> str | None:
        marker = _SYMBOL + r"\s*(attributes\s*{\s*gpu\.kernel_module\s*}\s*)(?={)"
        header = self.source.match(marker, op.name_end)
        if not header:
            return None
        self.kernel_module_end = self.source.group_end(header.end())
        self.source.replace(*header.span(1), "")
        return "gpu.module"

    def function(self, op: _Op) -> str | None:
        source = self.source
        symbol = source.match(rf"(?:{_SYMBOL}|@{_STRING})\s*(?=\()", op.name_end)
        if not symbol:
            return None
        signature_end = source.group_end(symbol.end())
        if arrow := source.match(r"->\s*", signature_end):
            signature_end = source.type_end(arrow.end())
        if op.start < self.spirv_module_end:
            source.replace(signature_end, signature_end, " " + self.strings.quote("None"))
            return "spirv.func"
        attributes = source.match(r"attributes\s*(?={)", signature_end)
        body = source.match(
            "(?={)", source.group_end(attributes.end()) if attributes else signature_end
        )
        if not body:
            return "func.func private"
        is_kernel = attributes and "gpu.kernel" in source.items(attributes.end())
        if is_kernel and op.start < self.kernel_module_end:
            self.kernel_end = source.group_end(body.end())
            return "gpu.func"
        return None

    def return_(self, op: _Op) -> str | None:
        return "gpu.return" if op.start < self.kernel_end else None

    def launch(self, op: _Op) -> None:
        source = self.source
        operands = source.match(r"(?=\()", op.name_end)
        attributes = operands and source.match("(?={)", source.group_end(operands.end()))
        if not operands or not attributes:
            return
        entries = {item.partition("=")[0].strip(): item for item in source.items(attributes.end())}
        if "kernel" not in entries or "kernel_module" not in entries:
            return
        kernel, module = (entries.pop(key).partition("=")[2] for key in ("kernel", "kernel_module"))
        count = len(source.items(operands.end())) - 6
        items = [
            f"kernel = {module}::@{kernel.strip().removeprefix('@')}",
            f"operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, {count}, 0>",
            *entries.values(),
        ]
        end = source.group_end(attributes.end())
        source.replace(attributes.end(), end, f"{{{', '.join(items)}}}")

    def constant(self, op: _Op) -> str | None:
        if number := self.source.match(r"(\d{1,9})\s*:\s*i\d", op.name_end):
            self.constants[op.result] = int(number[1])
        return "func.constant" if self.source.match("@", op.name_end) else None

    def enum_strings(self, op: _Op, spelling: str = "<{}>") -> None:
        position = op.name_end
        while match := self.source.match(rf",?\s*({_STRING})", position):
            self.source.replace(*match.span(1), spelling.format(self.strings.content(match[1])))
            position = match.end()

    def predicate(self, op: _Op) -> None:
        self.enum_strings(op, "{}")

    def access_chain(self, op: _Op) -> None:
        match = self.source.match(rf"{_VALUE}(?:#\d+)?\s*\[([^][]*)\]\s*:", op.name_end)
        if not match:
            return
        pointer, end = self.type_at(match.end())
        parameters = EditedText(pointer).items(pointer.find("<"))
        if len(parameters) != 2:
            return
        element, storage_class = parameters
        indices = [index.strip() for index in match[1].split(",")]
        for index in indices:
            types, length = members(self.aliases.get(element, element))
            member = self.constants.get(index, len(types)) if length is None else 0
            # Past a bad index the type stays as it is, and the verifier names the fault.
            element = types[member] if member < len(types) else element
        result = f"!spirv.ptr<{element}, {storage_class}>"
        self.source.replace(end, end, ", i32" * len(indices) + f" -> {result}")

    def global_variable(self, op: _Op) -> None:
        """Today `initializer` names only constants; `initial_value` may name another variable."""
        pattern = rf"({_SYMBOL})\s*(initializer\(({_SYMBOL})\))?[^:{{@]*+({{?)"
        if match := self.source.match(pattern, op.name_end):
            self.variables.add(match[1])
            if match[3] in self.variables:
                entry = f"initial_value = {match[3]}"
                self.source.replace(*match.span(2), "")
                self.source.replace(*match.span(4), f"{{{entry}, " if match[4] else f"{{{entry}}} ")

    def composite_construct(self, op: _Op) -> None:
        if match := self.source.match(rf"({_OPERANDS}):", op.name_end):
            types, length = members(self.type_at(match.end())[0])
            types = types if length is None else types * match[1].count("%")
            self.source.replace(match.end(), match.end(), f" ({', '.join(types)}) ->")

    def select(self, op: _Op) -> None:
        if shaped := self.source.match(_OPERANDS + r":()\s*(\w+<(?:[\d?]+x)*)", op.name_end):
            self.source.replace(*shaped.span(1), f" {shaped[2]}i1>,")

    def splat(self, op: _Op) -> str | None:
        match = self.source.match(_OPERANDS + r":()\s*vector<(?:\d+x)*(\w+)>", op.name_end)
        if not match:
            return "tensor.splat"
        self.source.replace(*match.span(1), f" {match[2]} to")
        return None

    def extract_element(self, op: _Op) -> str | None:
        match = self.source.match(_OPERANDS + r":()\s*vector<(?:\d+x)*(\w+)>", op.name_end)
        if not match:
            return None
        self.source.replace(*match.span(1), f" {match[2]} from")
        return "vector.extract"

    def dim(self, op: _Op) -> str | None:
        match = self.source.match(rf"{_VALUE}\s*,\s*(\d+)\s*:\s*(memref|tensor)", op.name_end)
        if not match:
            return None
        index = f"%dim.{op.start}"
        self.source.replace(op.start, op.start, f"{index} = arith.constant {match[1]} : index ")
        self.source.replace(*match.span(1), index)
        return f"{match[2]}.dim"

    def subview(self, op: _Op) -> None:
        """In 2019 an empty list left its entries to be read from the result type."""
        list_ = r"\s*\[([^][]*)\]"
        match = self.source.match(rf"{_VALUE}{list_ * 3}\s*:", op.name_end)
        if not match:
            return
        base, end = self.type_at(match.end())
        to = self.source.match("to", end)
        _, base_strides, base_offset = memref_layout(base)
        sizes, strides, offset = memref_layout(self.type_at(to.end() if to else end)[0])
        rest = (offset or 0) - (base_offset or 0)
        offsets, steps = [], []
        for base_stride, stride in zip(base_strides, strides, strict=False):
            position, rest = divmod(rest, base_stride) if base_stride else (0, rest)
            offsets.append(position)
            steps.append(stride // base_stride if stride and base_stride else 1)
        implied: list[Sequence[int | None]] = [offsets, sizes, steps]
        for group, entries in enumerate(implied, start=1):
            if not match[group].strip():
                self.source.replace(*match.span(group), ", ".join(map(str, entries)))

    def drop(self, op: _Op) -> str:
        return " "


_Rule = Callable[[_Rewriter, _Op], str | None]
_RULES: dict[str, _Rule] = {
    "module": _Rewriter.module,
    "func.func": _Rewriter.function,
    "func.return": _Rewriter.return_,
    "arith.constant": _Rewriter.constant,
    "arith.cmpi": _Rewriter.predicate,
    "arith.cmpf": _Rewriter.predicate,
    "arith.select": _Rewriter.select,
    "memref.dim": _Rewriter.dim,
    "memref.subview": _Rewriter.subview,
    "tensor.extract": _Rewriter.extract_element,
    "vector.broadcast": _Rewriter.splat,
    "spirv.module": _Rewriter.spirv_module,
    "spirv._module_end": _Rewriter.drop,
    "spirv.GlobalVariable": _Rewriter.global_variable,
    "spirv.Constant": _Rewriter.constant,
    "spirv.AccessChain": _Rewriter.access_chain,
    "spirv.CompositeConstruct": _Rewriter.composite_construct,
    "spirv.ControlBarrier": _Rewriter.enum_strings,
    "spirv.MemoryBarrier": _Rewriter.enum_strings,
    "spirv.GroupNonUniformBallot": _Rewriter.enum_strings,
}


def _rule_for(name: str) -> _Rule | None:
    return _Rewriter.enum_strings if name.startswith("spirv.Atomic") else _RULES.get(name)
