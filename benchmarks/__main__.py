"""Usage: python -m benchmarks [SECTION ...]     Prints a Markdown table; every section by default."""

import sys

from benchmarks import engine, theory  # noqa: F401 (each registers its sections)
from benchmarks.measure import SECTIONS

print("| case | adaptnet | baseline | ratio |\n|---|---|---|---|")
for name in sys.argv[1:] or SECTIONS:
    for row in SECTIONS[name]():
        print(row, flush=True)
