"""The command as a process: streams, signals, imports and drivers."""

import os
import pty
import re
import signal

import pytest

from support.oracles import old_lavapipe, spirv_val

RUN_ADD = "run add.mlir --input 2x2xf32=1 --input 2x2xf32=2"
THREES = b"out0: 2x2xf32\n[[3. 3.]\n [3. 3.]]\n"


def imported(start, line):
    process = start(line, "-X", "importtime")
    _, log = process.communicate()
    assert process.returncode == 0, log
    return set(re.findall(r"\| +([\w.]+)$", log.decode(), re.MULTILINE))


def test_commands_import_only_what_they_need(start):
    assert {"numpy", "rich", "spirvana.runtime"}.isdisjoint(
        imported(start, "compile add.mlir -o add")
    )
    running = imported(start, RUN_ADD.replace("add.mlir", "add --device sim"))
    assert "spirvana.runtime" in running
    assert {"spirvana.compiler", "spirvana.schedule", "spirvana.lowering"}.isdisjoint(running)


def test_standard_streams(start, folder):
    binary, _ = start("compile - -o -").communicate((folder / "scale.mlir").read_bytes())
    spirv_val(binary, "vulkan1.2")
    text, _ = start("translate --deserialize-spirv").communicate(binary)
    assert b"spirv.FMul" in text


def test_a_pipe_as_output_is_not_replaced(command, folder):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert command("opt scale.mlir -o pipe").status == 0
    assert b"gpu.func @scale" in os.read(reader, 4096)
    os.close(reader)


def test_closed_pipe_is_quiet(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("opt add.mlir", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


def test_interrupt_is_quiet(start):
    os.mkfifo("slow.mlir")
    process = start("opt slow.mlir")
    with open("slow.mlir", "wb"):  # Returns once the command is reading.
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize(("padding", "shown"), [(0, False), (5_000_000, True)])
def test_progress_shows_on_a_terminal_for_large_input(start, folder, padding, shown):
    (folder / "[big].mlir").write_text((folder / "scale.mlir").read_text() + " " * padding)
    screen, terminal = pty.openpty()
    process = start(
        "compile [big].mlir -o big", stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    assert process.wait() == 0
    os.write(terminal, b"end")
    seen = b""
    while not seen.endswith(b"end"):
        seen += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert (b"[big].mlir (5 MB): parsing" in seen) == shown


def test_old_lavapipe(start):
    assert start(f"{RUN_ADD} --device vulkan", env=old_lavapipe()).communicate()[0] == THREES


def test_without_a_driver_the_simulator_runs(start):
    nowhere = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), "nowhere.json")
    out, err = start(RUN_ADD, env=os.environ | nowhere).communicate()
    assert out == THREES
    assert err.count(b"\n") == 1
    assert b"simulator" in err
