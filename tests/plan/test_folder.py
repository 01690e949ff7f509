"""Saved programs: the round trip, a fixture of each version, and folders that cannot be trusted."""

import copy
import json
import math
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana import binary
from spirvana.errors import Error, InvalidError, UnsupportedError
from spirvana.plan import Apply, Assign, Plan, Print, folder
from spirvana.runtime.execution.interpreter import Interpreter
from spirvana.runtime.program import Program, load
from support import plans

FIXTURE = Path(__file__).parent / "version1"
FIXTURE_2 = Path(__file__).parent / "version2"
X = np.float32([1, 2, 3, 4])


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "saved")


def edit(saved, path, value):
    document = parent = json.loads((saved / "plan.json").read_text())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    (saved / "plan.json").write_text(json.dumps(document))


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_version_1_still_runs(device, capsys):
    """The fixture has every kind of step. It adds its weights `n` times, and changes two ends."""
    result, last = load(FIXTURE, device)(X, 2)
    assert_array_equal(result, np.float32([24, 42, 63, 0.5]), strict=True)
    assert last == 84
    assert capsys.readouterr().out.endswith("[24,  42,  63,  0.5]\nlast = 84\n")


def test_version_2_still_runs(device):
    """It adds `scale` times its weights to its state, and returns the sum of that and `x`."""
    program = load(FIXTURE_2, device)
    assert_array_equal(program(x=X, scale=2), np.float32([22, 43, 64, 85]), strict=True)
    assert_array_equal(program(X, 1), np.float32([32, 63, 94, 125]), strict=True)
    assert (list(program.weights), list(program.state)) == (["layer.weight"], ["total"])


@pytest.mark.parametrize("fixture", [FIXTURE, FIXTURE_2])
def test_saving_what_was_loaded_loses_nothing(tmp_path, fixture):
    def comparable(plan):
        return plan.replace(kernels=tuple(map(vars, plan.kernels)))

    folder.save(folder.load(fixture), tmp_path)
    assert json.loads((tmp_path / "plan.json").read_text())["version"] == 2
    assert comparable(folder.load(tmp_path)) == comparable(folder.load(fixture))


def test_saving_clears_up_after_a_save_that_was_killed(saved):
    (saved / ".0123456789abcdef.part").write_bytes(b"half")
    (saved / "mine.part").write_bytes(b"mine")
    folder.save(plans.checked_plan(), saved)
    assert [path.name for path in saved.glob("*.part")] == ["mine.part"]


def test_loading_while_another_saves_gives_a_whole_program(saved, monkeypatch):
    def parse_and_be_overtaken(file, parse=folder._parse):
        monkeypatch.undo()
        document = parse(file)
        folder.save(plans.checked_plan(), saved)
        return document

    monkeypatch.setattr(folder, "_parse", parse_and_be_overtaken)
    assert folder.load(saved).name == "checked"


def test_saves_and_loads_at_once(saved):
    def work(plan):
        for _ in range(20):
            folder.save(plan, saved)
            assert folder.load(saved).name in ("checked", "main", "axpy")

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, [plans.checked_plan(), plans.axpy_plan(), folder.load(FIXTURE)]))
    assert not list(saved.glob("*.part"))


def test_odd_values_and_names_survive(tmp_path):
    kernels = tuple(replace(plans.axpy(), name=name) for name in ("../../é\n", "", "x" * 500))
    steps = (Print('"\\é', (math.inf, math.nan, -0.0, 1.0, 1, 2**63, "1")),)
    plan = Plan("naïve", kernels=kernels, steps=steps)
    Program(plan).save(tmp_path / "a" / "b")
    assert repr(folder.load(tmp_path / "a" / "b")) == repr(plan)
    assert all(path.parent.name == "b" for path in tmp_path.rglob("*.*"))


def test_saving_replaces_a_program_and_keeps_other_files(saved):
    (saved / "mine.spv").write_text("mine")
    folder.save(plans.checked_plan(), saved)
    assert sorted(path.name[:4] for path in saved.iterdir()) == ["copy", "mine", "plan"]
    assert folder.load(saved).name == "checked"


def test_saving_refuses_to_overwrite_what_is_not_a_program(tmp_path):
    (tmp_path / "plan.json").write_text('{"holiday": "June"}')
    before = snapshot(tmp_path)
    for target, message in (
        (tmp_path, "not a saved program"),
        (tmp_path / "plan.json", "not a folder"),
    ):
        with pytest.raises(Error, match=message):
            folder.save(plans.axpy_plan(), target)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", ["saved", "new/deeper"])
def test_a_failed_save_changes_nothing(saved, monkeypatch, target):
    def fail_on_the_index(path, destination, rename=os.replace):
        if destination.endswith("plan.json"):
            raise OSError(28, "No space left on device")
        rename(path, destination)

    before = snapshot(saved.parent)
    monkeypatch.setattr(os, "replace", fail_on_the_index)
    with pytest.raises(Error, match="No space left"):
        folder.save(plans.checked_plan(), saved.parent / target)
    assert snapshot(saved.parent) == before


@pytest.mark.parametrize("name", ["../outside", "{}/outside", "a/b", "..", "", "a\0", "C:x"])
def test_names_cannot_leave_the_folder(saved, name):
    shutil.copy(next(saved.glob("*.spv")), saved.parent / "outside")
    edit(saved, ["kernels", 0, "spirv", "file"], name.format(saved.parent))
    with pytest.raises(InvalidError, match="directly in the folder"):
        folder.load(saved)


@pytest.mark.parametrize("pattern", ["*.spv", "*.bin", "plan.json"])
def test_links_pipes_and_damage_are_refused(saved, pattern):
    path = next(saved.glob(pattern))
    outside = path.rename(saved.parent / "outside")
    data = outside.read_bytes()
    for create, message in (
        (lambda: None, "No such file"),
        (lambda: path.symlink_to(outside), "plain file"),
        (lambda: os.mkfifo(path), "plain file"),
        (lambda: path.write_bytes(data[:-4]), "fewer than|not valid JSON"),
        (lambda: path.write_bytes(b"?" + data[1:]), "damaged|not valid JSON"),
    ):
        create()
        with pytest.raises(InvalidError, match=message):
            folder.load(saved)
        path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("path", "value", "error", "message"),
    [
        (["version"], 3, UnsupportedError, "format version 3"),
        (["format"], "other", InvalidError, "not a saved program"),
        (["extra"], 1, InvalidError, "unknown member 'extra'"),
        (
            ["parameters", 0, "shape"],
            ["4"],
            InvalidError,
            r"plan.parameters\[0\].shape\[0\] must be",
        ),
        (["parameters", 0, "dtype"], "object", InvalidError, "not a dtype"),
        (["steps", 0], {"type": "eval"}, InvalidError, r"plan.steps\[0\] must be one of: Assign"),
        (["constants", 0, "shape"], [10**12], InvalidError, "needs 4000000000000 bytes"),
        (["constants", 0, "data", "size"], 10**12, InvalidError, "fewer than"),
        (
            ["kernels", 0, "entry_point"],
            "other",
            InvalidError,
            "disagree on the compute entry point",
        ),
        (["kernels", 0, "bindings", 1, "binding"], 9, InvalidError, "disagree on set 0, binding 1"),
        (
            ["kernels", 0, "requires", "capabilities"],
            [],
            InvalidError,
            "disagree on capability Shader",
        ),
        (
            ["kernels", 0, "requires", "capabilities"],
            ["Shader", "Int64"],
            UnsupportedError,
            "lacks: capability Int64",
        ),
    ],
)
def test_faults_are_named(saved, path, value, error, message):
    edit(saved, path, value)
    with pytest.raises(error, match=message):
        load(saved, "sim:phone")


def test_nesting_is_limited(saved):
    def nested(depth):
        expr = 1
        for _ in range(depth):
            expr = Apply("addi", (expr, 1))
        return Plan("deep", steps=(Assign(("x",), (expr,)),))

    folder.save(nested(90), saved)
    assert load(saved, "sim")() is None
    with pytest.raises(InvalidError, match="nest more than"):
        folder.save(nested(2000), saved)
    head = '{"format": "spirvana-plan", "version": 1, "name": "", "steps": ['
    for depth in (200, 100_000):
        branches = '{"type": "If", "condition": 1, "then": [' * depth + "]}" * depth
        (saved / "plan.json").write_text(head + branches + "]}")
        with pytest.raises(InvalidError, match="nest"):
            folder.load(saved)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("path", [None, 3, "\ud800", __file__])
def test_what_is_no_folder_is_refused(path):
    for action in (load, Program(plans.chain_plan(1)).save):
        with pytest.raises(Error, match="folder"):
            action(path)


def test_invalid_code_is_refused_before_a_driver_sees_it(tmp_path):
    plan = plans.chain_plan(1)
    module = binary.decode(plan.kernels[0].spirv)
    wrong = [
        each._replace(name="OpIMul") if each.name == "OpFMul" else each
        for each in module.instructions
    ]
    kernel = replace(plan.kernels[0], spirv=binary.encode(module._replace(instructions=wrong)))
    folder.save(replace(plan, kernels=(kernel,)), tmp_path)
    with pytest.raises(InvalidError, match=r"kernel 'axpy'.*IMul"):
        load(tmp_path, "sim")


def test_fuzzed_plans_give_a_result_or_an_error(saved, programs, monkeypatch):
    def limited_step(interpreter, step, run_step=Interpreter._step):
        steps.append(step)
        if len(steps) > 100:
            raise Error("a changed loop may rightly never end")
        run_step(interpreter, step)

    steps = []
    monkeypatch.setattr(Interpreter, "_step", limited_step)
    original = json.loads((saved / "plan.json").read_text())
    oddities = [
        None,
        True,
        -1,
        0,
        3,
        2**31,
        2**63,
        10**30,
        0.5,
        "",
        "x",
        "i1",
        "f64",
        "complex<f32>",
        "\ud800",
        [],
        {},
    ]
    outcomes = set()
    for seed in range(programs or 300):
        rng, document = random.Random(seed), copy.deepcopy(original)
        for _ in range(rng.choice([1, 1, 2])):
            spots = list(places(document))
            parent, key = rng.choice(spots)
            values = [other[at] for other, at in spots] + oddities * 10
            if rng.random() < 0.85:
                values = [value for value in values if type(value) is type(parent[key])]
            parent[key] = copy.deepcopy(rng.choice(values))
            if rng.random() < 0.1:
                del parent[key]
        (saved / "plan.json").write_text(json.dumps(document))
        try:
            steps.clear()
            program = load(saved, "sim:phone")
            if all(getattr(step, "body", True) for step in program.plan.steps):
                program(X, 2)
            outcomes.add("result")
        except Error:
            outcomes.add("error")
    assert outcomes == {"result", "error"}
