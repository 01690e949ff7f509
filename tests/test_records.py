import dataclasses
import pickle

import pytest

from spirvana.records import Record


class Point(Record):
    x: int
    y: int = 0


class Size(Record):
    x: int
    y: int = 0


def test_behaves_as_a_frozen_dataclass():
    point = Point(1)
    assert len({point, Point(y=0, x=1), pickle.loads(pickle.dumps(point)), Size(1)}) == 2
    assert point.replace(y=2) == dataclasses.replace(point, y=2) == Point(1, 2)
    assert dataclasses.asdict(point) == {"x": 1, "y": 0}
    assert repr(point) == "Point(x=1, y=0)"
    with pytest.raises(AttributeError):
        point.x = 2


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1})]
)
def test_wrong_arguments(values, named):
    with pytest.raises(TypeError):
        Point(*values, **named)
