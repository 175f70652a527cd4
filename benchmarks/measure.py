"""The method: both sides are timed in turn, in the same call, and each is given its best of three."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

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

    def __str__(self):
        if self.theirs is None:
            return f"| {self.case} | {figure(self.ours)} {self.unit} | | |"
        ratio = self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours
        theirs = f"{self.baseline}: {figure(self.theirs)}"
        return f"| {self.case} | {figure(self.ours)} {self.unit} | {theirs} | {figure(ratio)}x |"


def compare(case, unit, ours, baseline, theirs, repeats=3):
    best = max if unit.endswith("/s") else min
    mine, other = zip(*[(ours(), theirs()) for _ in range(repeats)])
    return Row(case, unit, best(mine), baseline, best(other))


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command_seconds(*command):
    return seconds(subprocess.run, command, check=True, capture_output=True)
