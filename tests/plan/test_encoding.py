"""The names in `plan.json`, which saved programs hold and no rename may change."""

from typing import get_args

from spirvana import plan
from spirvana.plan.encoding import TAGS, Blob, encode

# The members of version 1. Later versions may add members that have defaults.
TAGGED = {
    "Apply": "op operands dtype operand_dtype",
    "Query": "name what axis",
    "Assign": "names values",
    "Check": "condition message values kind",
    "Alloc": "name dtype shape",
    "View": "name source shape strides offset dtype",
    "Launch": "kernel grid buffers scalars specialization",
    "Copy": "source target",
    "Fill": "buffer value",
    "Load": "name buffer indices",
    "Store": "buffer indices value",
    "PrintBuffer": "buffer",
    "Print": "text values",
    "For": "name lower upper step body",
    "While": "before condition body",
    "If": "condition then otherwise",
}
UNTAGGED = {
    plan.Plan: "name parameters results kernels steps constants takes_grid",
    plan.Parameter: "name kind dtype shape",
    plan.Result: "value dtype shape",
    plan.Constant: "name dtype shape data",
    plan.Kernel: "name spirv entry_point workgroup_size bindings slots spec_constants "
    "workgroup_size_ids messages requires sources",
    plan.Binding: "set binding reads writes kind role",
    plan.ScalarSlot: "offset dtype role axis spilled",
    plan.SpecConstant: "id dtype name",
    plan.Requirements: "version capabilities extensions subgroup_size workgroup_memory matrix_shapes",
    plan.SourceLine: "file line text",
    Blob: "file offset size sha256",
}
ADDED_IN_VERSION_2 = {
    plan.Plan: "is_shader built_in",
    plan.Parameter: "label",
    plan.Constant: "symbol mutable aliases axes",
    plan.Alloc: "folded",
    plan.Kernel: "work index_width",
    plan.Binding: "element image sampler",
}


def test_released_tags_and_members_stay():
    by_tag = {tag: record for record, tag in TAGS.items()}
    records = {by_tag[tag]: members for tag, members in TAGGED.items()} | UNTAGGED
    for record, members in records.items():
        released = set(members.split())
        assert released <= set(record.fields), record
        added = set(ADDED_IN_VERSION_2.get(record, "").split())
        assert set(record.fields) - released == added <= set(record.defaults), record


def test_every_step_has_a_tag_which_is_written():
    assert set(get_args(plan.Step)) <= set(TAGS)
    assert encode(plan.Copy("a", "b"), None) == {"type": "Copy", "source": "a", "target": "b"}
