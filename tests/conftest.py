"""Options and fixtures of the whole suite."""

import signal
import zlib
from pathlib import Path

import pytest

pytest_plugins = ["support.devices"]

# A background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests in these folders that run on Vulkan are repeated on SwiftShader.
ON_SWIFTSHADER = {"models", "schedule", "numbers", "workarounds"}
# Beside the models, one test in this many is repeated, unless --whole-suites is given.
SWIFTSHADER_SAMPLE = 3
# Parts of the names of tests that are never repeated.
NOT_ON_SWIFTSHADER = (
    "f64",  # SwiftShader takes many minutes to build the functions of emulated f64.
    "software_doubles_round_correctly[swiftshader-capabilities1]",  # These need Int64.
    "a_shader_with_signed_types",
    "kernels_with_a_wide_index",
    "wide_indices",  # These need buffer addresses.
)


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
    parser.addoption(
        "--intel",
        action="store_true",
        help="also build kernels with Mesa's Intel driver, which scripts/test then installs",
    )


def pytest_generate_tests(metafunc):
    folders = metafunc.definition.path.relative_to(Path(__file__).parent).parts
    takes_device = {"gpu", "device", "runner"}.intersection(metafunc.fixturenames)
    if takes_device and ON_SWIFTSHADER.intersection(folders):
        drivers = [pytest.param("default", id=pytest.HIDDEN_PARAM), "swiftshader"]
        metafunc.parametrize("vulkan_driver", drivers, indirect=True)


def _is_wanted(item):
    """Picks among the twins on SwiftShader. All other tests are wanted."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    if given.get("vulkan_driver") != "swiftshader":
        return True
    if given.get("device", given.get("runner", "vulkan")) != "vulkan":
        return False  # It runs on the simulator, or for a target that SwiftShader is not.
    if any(part in item.name for part in NOT_ON_SWIFTSHADER):
        return False
    is_sampled = zlib.crc32(item.name.encode()) % SWIFTSHADER_SAMPLE == 0
    return is_sampled or item.path.parent.name == "models" or item.config.option.whole_suites


def pytest_report_header(config):
    if config.getoption("--corpus") is None:
        return "conformance tests are deselected: pass --corpus=DIR to run them"
    return None


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if _is_wanted(item)]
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
