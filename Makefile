PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench faults

demo: .venv/installed
	$(BIN)/adaptnet run examples/abilene.toml --actors per-agent

test: .venv/installed
	$(BIN)/pytest -q

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks

faults: .venv/installed
	PYTHONPATH=tests $(BIN)/python tests/faults/campaign.py --runs 50 --jobs 2

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
