PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

# The first that runs: pyenv puts a stub on PATH for every version, which fails unless it is selected.
find_python = $(shell for python in python$(1) "$$(pyenv root 2>/dev/null)"/versions/$(1).*/bin/python; do \
	"$$python" -c '' 2>/dev/null && echo "$$python" && break; done)
PYTHON38 ?= $(call find_python,3.8)
PYTHON39 ?= $(call find_python,3.9)
PYTHON312 ?= $(call find_python,3.12)

.PHONY: run install test test-long lint bench client-python toolchain-pythons toolchains test-toolchains

run: install
	@exec $(BIN)/graphtriage serve --port $(PORT)

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Graphtriage needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	@touch $@

# The tests start hundreds of processes, and without cached bytecode each compiles the project again.
# Many also wait for a server or a time limit, so three of them at once keep two cores busy.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test: install
	$(PYTEST) -m 'not long and not toolchains'

test-long: install
	$(PYTEST) -m long

toolchain-pythons:
	@test -n "$(PYTHON38)" || { echo "No Python 3.8 was found: make PYTHON38=/path/to/python" >&2; exit 1; }
	@test -n "$(PYTHON312)" || { echo "No Python 3.12 was found: make PYTHON312=/path/to/python" >&2; exit 1; }

# The oldest Python that the light client supports, or else the project's own.
client-python:
	@echo $(or $(PYTHON39),$(PYTHON))

toolchains: .toolchains/tf2.4/installed .toolchains/jax0.12/installed \
	.toolchains/virtual-gpu/installed .toolchains/virtual-gpu-jax0.12/installed

.toolchains/tf2.4/installed: TOOLCHAIN_PYTHON = $(PYTHON38)
.toolchains/jax0.12/installed: TOOLCHAIN_PYTHON = $(PYTHON312)
.toolchains/%/installed: tests/toolchains/%.txt
	@test -n "$(TOOLCHAIN_PYTHON)" || $(MAKE) --no-print-directory toolchain-pythons
	$(TOOLCHAIN_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --disable-pip-version-check --requirement $<
	@touch $@

# Each is a linked copy with the extra, whose plug-in would make the other tests' JAX programs complain.
.toolchains/virtual-gpu/installed: .venv/installed
.toolchains/virtual-gpu-jax0.12/installed: .toolchains/jax0.12/installed
.toolchains/virtual-gpu/installed .toolchains/virtual-gpu-jax0.12/installed:
	rm -rf $(@D) && mkdir -p .toolchains && cp -al $(<D) $(@D) && rm $@
	$(BIN)/python -c 'import tomllib; extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; print(*extras["virtual-gpu"], sep="\n")' > $(@D)/extra.txt
	$(@D)/bin/python -m pip install --disable-pip-version-check --requirement $(@D)/extra.txt
	@touch $@

test-toolchains: install toolchains
	$(BIN)/pytest -m toolchains tests/toolchains

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.small_graph
	$(BIN)/python -m benchmarks.small_module
	$(BIN)/python -m benchmarks.resnet50
	$(BIN)/python -m benchmarks.harder_jobs
	$(BIN)/python -m benchmarks.planted
	$(BIN)/python -m benchmarks.unchanged_builds
	$(BIN)/python -m benchmarks.log_speed
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.capture_cost
	$(BIN)/python -m benchmarks.viewer
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.drill team
	$(BIN)/python -m benchmarks.drill embedded
