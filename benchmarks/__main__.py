"""Times adaptnet beside its baselines, and prints a Markdown table for each section."""

import argparse

from benchmarks import (  # noqa: F401 (each registers its sections)
    design,
    filters,
    matrix,
    measure,
    models,
    projection,
    rivals,
    targets,
    theory,
    timeouts,
    tools,
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(measure.SECTIONS)}")
parser.add_argument("--seed", type=int, default=0, help="draws the matrix's sizes and graphs")
options = parser.parse_args()
measure.SEED = options.seed
for name in options.sections or measure.SECTIONS:
    for i, row in enumerate(measure.SECTIONS[name]()):
        if i == 0:
            print(f"\n### {name}\n\n{row.HEADER}")
        print(row, flush=True)
