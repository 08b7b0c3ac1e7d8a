PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST ?= .venv-lowest
PYTEST_OPTIONS = -n auto --maxprocesses 4 --dist loadfile

# The tests' processes share the cores, so implicit's idle threads must sleep, not spin.
test test-lowest: export OMP_WAIT_POLICY = PASSIVE

.PHONY: demo test test-lowest lint bench

demo: $(VENV)/.installed
	$(BIN)/shilltest demo

test: $(VENV)/.dev
	$(BIN)/pytest $(PYTEST_OPTIONS)

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest $(PYTEST_OPTIONS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.installed

# Each dependency in the series of its floor, without the extras that need NumPy 2.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",$$/\1==\2.*/p' $< >$(LOWEST)/floors.txt
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check \
		--requirement $(LOWEST)/floors.txt --editable '.[test]'
	touch $@
