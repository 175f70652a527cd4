"""The method: both sides are timed in turn, in the same call, and each is given its best of three."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import adaptnet as an

SEED = 0
SECTIONS = {}
ADAPTNET = str(Path(sys.executable).with_name("adaptnet"))


def section(rows):
    SECTIONS[rows.__name__] = rows
    return rows


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Row:
    case: str
    unit: str  # a rate if it ends in "/s", and then more is better
    ours: float
    baseline: str = ""
    theirs: float | None = None
    HEADER = "| case | adaptnet | baseline | ratio |\n|---|---|---|---|"

    def __str__(self):
        if self.theirs is None:
            return f"| {self.case} | {figure(self.ours)} {self.unit} | | |"
        ratio = self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours
        theirs = f"{self.baseline}: {figure(self.theirs)}"
        return f"| {self.case} | {figure(self.ours)} {self.unit} | {theirs} | {figure(ratio)}x |"


def rested(side):
    """BLAS's threads spin for a while after a call, and would take a core from whatever is timed next."""
    time.sleep(0.4)
    return side()


def compare(case, unit, ours, baseline, theirs, repeats=3):
    best = max if unit.endswith("/s") else min
    mine, other = zip(*[(rested(ours), rested(theirs)) for _ in range(repeats)])
    return Row(case, unit, best(mine), baseline, best(other))


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command_seconds(*command):
    return seconds(subprocess.run, command, check=True, capture_output=True)


def summary_of(settings, on):
    """From the Python API."""
    return an.run(an.Experiment(**settings), on).summary


def updates_per_second(settings, on):
    """In millions."""
    run = summary_of(settings, on)
    return run["agents"] * run["trials"] * run["rounds"] / run["seconds"]["simulation"] / 1e6


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@contextmanager
def experiment_file(settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "experiment.toml")
        path.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in settings.items()))
        yield path


def whole_process(*arguments):
    """The seconds of a command, and the peak MiB of it and its children together, sampled."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):  # one has just ended
                peak = max(
                    peak, sum(one.memory_info().rss for one in psutil.Process().children(recursive=True))
                )

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return command_seconds(ADAPTNET, *map(str, arguments)), peak / 2**20
    finally:
        done.set()
        watcher.join()


def whole_run(settings, *options, command="run"):
    with experiment_file(settings) as path:
        return whole_process(command, path, "--out", path.with_name("out"), *options)
