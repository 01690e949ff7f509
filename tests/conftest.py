"""Options and fixtures of the whole suite."""

import signal
from pathlib import Path

import pytest

pytest_plugins = ["support.devices"]

# A background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--corpus",
        type=Path,
        metavar="DIR",
        help="run the conformance tests on the folder that holds mlir-21/ and mlir-2019/",
    )
    parser.addoption(
        "--programs",
        type=int,
        metavar="N",
        help="how many random programs each property test tries (default: a quick few)",
    )
    parser.addoption(
        "--whole-suites",
        action="store_true",
        help="run all of the frameworks' own tests and all architectures, and not a sample",
    )


def pytest_report_header(config):
    if config.getoption("--corpus") is None:
        return "conformance tests are deselected: pass --corpus=DIR to run them"
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("--corpus") is None:
        config.hook.pytest_deselected(items=[i for i in items if "corpus" in i.fixturenames])
        items[:] = [item for item in items if "corpus" not in item.fixturenames]


@pytest.fixture(scope="session")
def corpus(request):
    folder = request.config.getoption("--corpus").resolve()
    assert (folder / "mlir-21" / "cases.tsv").is_file(), f"{folder} holds no corpus"
    return folder


@pytest.fixture(scope="session")
def programs(request):
    """The value of --programs, or None: each property test knows its own quick count."""
    return request.config.getoption("--programs")
