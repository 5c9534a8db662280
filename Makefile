PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run install test lint bench

run: install
	@exec $(BIN)/graphtriage serve --port $(PORT)

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Graphtriage needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	@touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.small_graph
	$(BIN)/python -m benchmarks.resnet50
	$(BIN)/python -m benchmarks.log_speed
	$(BIN)/python -m benchmarks.viewer
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.drill team
	$(BIN)/python -m benchmarks.drill embedded
