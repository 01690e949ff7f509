"""Formats what a kernel prints, as C's `printf` does, with `%v4f` and the like for vectors."""

import re
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from spirvana.plan import Kernel

PRINTF_SET = "NonSemantic.DebugPrintf"

_DIRECTIVE = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<size>[0-9]{0,4}(?:\.[0-9]{0,4})?)(?:v[0-9]+)?[hlzjt]*"
    # Vulkan's validation layers spell a 64-bit number `%ul` as well as `%lu`.
    r"(?P<conversion>ul|[diuoxXcpfFeEgGaA%])"
)


def prints(kernel: Kernel) -> bool:
    """Looks at the binary only if it imports any non-semantic instructions."""
    needs = kernel.requires
    may_import = needs.version >= (1, 6) or "SPV_KHR_non_semantic_info" in needs.extensions
    is_big_endian = kernel.spirv[0] == 0x07  # Its strings are scrambled, so it gets a log anyway.
    return may_import and (is_big_endian or PRINTF_SET.encode() in kernel.spirv)


def format_message(text: str, arguments: Sequence[NDArray[Any]]) -> str:
    """Each argument is the array of its components, with integers unsigned.

    An argument's own width counts, whatever the directive says. A directive that has no argument
    stays as it is.
    """
    remaining = iter(arguments)

    def substitute(directive: re.Match[str]) -> str:
        if directive["conversion"] == "%":
            return "%"
        components = next(remaining, None)
        if components is None:
            return directive[0]
        return ", ".join(_format(directive, component) for component in components)

    return _DIRECTIVE.sub(substitute, text)


def _format(directive: re.Match[str], component: Any) -> str:
    conversion, prefix = directive["conversion"][0], f"%{directive['flags']}{directive['size']}"
    is_float = component.dtype.kind not in "ub"
    if is_float and conversion in "aA":
        exact = re.sub(r"\.?0*p", "p", float(component).hex(), count=1)
        return exact.upper() if conversion == "A" else exact
    if is_float:
        return (prefix + (conversion if conversion in "fFeEgG" else "g")) % float(component)
    is_signed = conversion not in "uoxXcp" and component.dtype.kind == "u"
    number = int(component.view(f"i{component.itemsize}") if is_signed else component)
    if conversion == "p":
        return hex(number)
    if conversion == "c":
        return (prefix + "c") % (number & 0xFF)
    return (prefix + conversion.replace("a", "d").replace("A", "d")) % number
