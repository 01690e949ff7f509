"""The rules of a plan that its types do not express. The runtime relies on them."""

import math
from collections.abc import Iterable
from typing import Any

from spirvana.errors import InvalidError
from spirvana.plan.expressions import ITEM_SIZES, Apply
from spirvana.plan.kernels import Kernel
from spirvana.plan.operators import OPERATORS
from spirvana.plan.program import Constant, Parameter, Plan
from spirvana.plan.steps import Assign, Launch
from spirvana.records import Record

MAX_RANK = 32
_MAX_BINDING = 2**16
_MAX_SLOT_OFFSET = 2**20
_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


def validate(plan: Plan) -> None:
    names = [each.name for each in plan.parameters] + [each.name for each in plan.constants]
    _require(_distinct(names), "parameters and constants must have distinct names")
    labels = [label for each in plan.constants for label in (each.label, *each.aliases)]
    _require(_distinct(labels), "symbols must be distinct")
    pending: list[Any] = [plan]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            pending.extend(item)
        elif isinstance(item, Record):
            _check_record(item, plan)
            pending.extend(vars(item).values())


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise InvalidError(rule)


def _distinct(items: list[Any]) -> bool:
    return len(set(items)) == len(items)


def _count_arguments(items: Iterable[Any]) -> int:
    return sum(item.role == "argument" for item in items)


def _check_shader(plan: Plan) -> None:
    is_one_launch = len(plan.kernels) == len(plan.steps) == 1 and isinstance(plan.steps[0], Launch)
    _require(is_one_launch, "the plan of a shader is one launch")


def _check_record(record: Any, plan: Plan) -> None:
    for member in ("dtype", "operand_dtype"):
        dtype = getattr(record, member, None)
        _require(dtype is None or dtype in ITEM_SIZES, f"{dtype!r} is not a dtype")
    rank = len(getattr(record, "shape", None) or ())
    _require(rank <= MAX_RANK, f"a shape has rank {rank}; the limit is {MAX_RANK}")
    match record:
        case Parameter(name, _, _, shape):
            _require(all((size or 0) >= 0 for size in shape), f"'{name}' has a negative size")
        case Constant(name, dtype, shape, data):
            _require(all(size >= 0 for size in shape), f"'{name}' has a negative size")
            sizes = (ITEM_SIZES[dtype], ITEM_SIZES[dtype] * math.prod(shape))
            _require(len(data) in sizes, f"'{name}' needs {sizes[1]} bytes, but has {len(data)}")
            is_order = sorted(record.axes) in ([], list(range(len(shape))))
            _require(is_order, f"the axes of '{name}' must be an order of its dimensions")
        case Apply(op, operands):
            rule = f"there is no operator {op!r} with {len(operands)} operands"
            _require(OPERATORS.get(op) == len(operands), rule)
        case Assign(names, values):
            _require(len(names) == len(values), "an Assign needs one value for each name")
        case Launch():
            _check_launch(record, plan)
        case Plan(is_shader=True):
            _check_shader(record)
        case Kernel():
            _check_kernel(record)


def _check_launch(launch: Launch, plan: Plan) -> None:
    _require(0 <= launch.kernel < len(plan.kernels), f"there is no kernel {launch.kernel}")
    kernel = plan.kernels[launch.kernel]
    buffers, scalars = _count_arguments(kernel.bindings), _count_arguments(kernel.slots)
    _require(
        (len(launch.buffers), len(launch.scalars)) == (buffers, scalars),
        f"a launch of '{kernel.name}' needs {buffers} buffers and {scalars} scalars",
    )
    known = {constant.id for constant in kernel.spec_constants}
    _require(
        known.issuperset(number for number, _ in launch.specialization),
        f"a launch sets a specialization constant that '{kernel.name}' does not list",
    )


def _check_kernel(kernel: Kernel) -> None:
    spirv = kernel.spirv
    places = [(each.set, each.binding) for each in kernel.bindings]
    ids = [constant.id for constant in kernel.spec_constants]
    has_spill = any(binding.role == "spill" for binding in kernel.bindings)
    rules = {
        "the binary must be SPIR-V": spirv[:4] in _MAGIC_NUMBERS and len(spirv) % 4 == 0,
        "bindings must be single descriptors": not any(x.element for x in kernel.bindings),
        "bindings must be distinct": _distinct(places),
        f"sets and bindings must be from 0 to {_MAX_BINDING - 1}": all(
            0 <= number < _MAX_BINDING for place in places for number in place
        ),
        f"slot offsets must be from 0 to {_MAX_SLOT_OFFSET - 1}": all(
            0 <= slot.offset < _MAX_SLOT_OFFSET for slot in kernel.slots
        ),
        "the axis of a grid slot must be 0, 1 or 2": all(
            0 <= slot.axis < 3 for slot in kernel.slots if slot.role != "argument"
        ),
        "spilled slots need a spill buffer": has_spill or not any(s.spilled for s in kernel.slots),
        "specialization ids must be distinct and have 32 bits": _distinct(ids)
        and all(0 <= number < 2**32 for number in ids),
    }
    for rule, holds in rules.items():
        _require(holds, f"kernel '{kernel.name}': {rule}")
