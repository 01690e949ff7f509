"""Runs PyTorch's OpInfo samples through the front end, and counts the entries that are right.

    python tools/measure_opinfo.py --jobs 16 --log opinfo.jsonl --page docs/pytorch-missing.md

Each entry runs in a worker process, so that a crash or a hang costs only that entry. A run with a
`--log` that exists goes on where that ends.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
import time
from collections import Counter
from multiprocessing.connection import wait
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import opinfo


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", help="entries of op_db (default: all)")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--samples", type=int, help="the most for each entry (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dynamic", action="store_true", help="export with dynamic sizes")
    parser.add_argument("--shard", default="1/1", metavar="K/N", help="only every Nth entry")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each entry")
    parser.add_argument("--log", type=Path, help="a file with a line of JSON for each entry")
    parser.add_argument("--page", type=Path, help="write the list of what is missing there")
    return parser.parse_args()


def serve(connection, options):
    torch.set_num_threads(1)
    dtype = getattr(torch, options.dtype)
    for name in iter(connection.recv, None):
        connection.send(opinfo.judge(name, dtype, options.samples, options.seed, options.dynamic))


class Worker:
    def __init__(self, options):
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, options), daemon=True)
        self.process.start()
        theirs.close()
        self.timeout = options.timeout

    def start(self, name):
        self.name, self.deadline = name, time.monotonic() + self.timeout
        self.connection.send(name)

    def outcome(self):
        """None while it is still at work."""
        try:
            if self.connection.poll():
                return self.connection.recv()
            if time.monotonic() < self.deadline:
                return None
            reason = "it took too long"
        except EOFError:
            reason = "the process died"
        self.process.kill()
        self.process.join()
        return opinfo.Outcome("crashed", reason)


def run(names, options):
    pending, busy, idle = names[::-1], [], []
    while pending or busy:
        while pending and len(busy) < options.jobs:
            busy.append(idle.pop() if idle else Worker(options))
            busy[-1].start(pending.pop())
        wait([worker.connection for worker in busy], timeout=1)
        for worker in list(busy):
            if outcome := worker.outcome():
                busy.remove(worker)
                idle += [worker] * worker.process.is_alive()
                yield worker.name, outcome


def write_page(path, outcomes):
    rows = []
    for name, (verdict, detail) in sorted(outcomes.items()):
        if verdict not in ("right", "skipped"):
            needed = re.findall(r"it needs (\w+\.\w+)", detail) or re.findall(r"aten\.\w+", detail)
            ops = ", ".join(f"`{op}`" for op in dict.fromkeys(needed))
            rows.append(f"| `{name}` | {verdict} | {ops} |\n")
    path.write_text(
        "# PyTorch ops that are missing\n\n"
        "`tools/measure_opinfo.py` writes this page.\n"
        "It lists the OpInfo entries that fail for at least one sample.\n"
        "[PyTorch](pytorch.md#coverage) has the rate.\n\n"
        "| Entry | Outcome | Stopped by |\n| --- | --- | --- |\n" + "".join(rows)
    )


def main():
    options = parse_arguments()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # PyTorch cannot use CUDA in a forked process.
    shard, shards = map(int, options.shard.split("/"))
    names = (options.names or list(opinfo.entries()))[shard - 1 :: shards]
    opinfo.entries()  # Imports op_db once, before the workers fork.
    outcomes = {}
    if options.log and options.log.exists():
        rows = map(json.loads, options.log.read_text().splitlines())
        outcomes = {name: opinfo.Outcome(*outcome) for name, *outcome in rows}
    for name, outcome in run([name for name in names if name not in outcomes], options):
        outcomes[name] = outcome
        if outcome.verdict not in ("right", "skipped"):
            print(f"{name}: {outcome.verdict}: {outcome.detail}", flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps([name, *outcome]), file=log)
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    judged = len(outcomes) - counts["skipped"]
    print(f"{counts['right']} of {judged} entries are right: {dict(counts)}")
    if options.page:
        write_page(options.page, outcomes)
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
