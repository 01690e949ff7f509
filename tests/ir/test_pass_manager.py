import pytest

from spirvana.errors import InvalidError
from spirvana.ir.pass_manager import parse_pipeline
from spirvana.transforms.general.passes import PASSES


def test_anchors_and_options():
    text = "builtin.module(func.func(canonicalize{max-iterations=3 test-convergence}), cse)"
    steps = [(step.name, step.options) for step in parse_pipeline(text, PASSES)]
    assert steps == [("canonicalize", {"max_iterations": 3, "test_convergence": True}), ("cse", {})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("canonicalise", "unknown pass 'canonicalise'; did you mean 'canonicalize'"),
        ("cse{deep}", "has no option 'deep'; its options: none"),
        ("canonicalize{max-iterations=many}", "must be int, not 'many'"),
        ("cse cse", "expected ','"),
        ("a(" * 9999, "nesting is deeper"),
    ],
    ids=range(5),
)
def test_faults(text, message):
    with pytest.raises(InvalidError, match=message):
        parse_pipeline(text, PASSES)
