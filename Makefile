# Needs Python 3.11 or later, and npm to lint and test the console. Everything goes into .venv, at the versions in
# constraints.txt, and into node_modules.
PYTHON ?= python3
BIN := .venv/bin

# The tests run in parallel already, and start hundreds of processes that should find their bytecode cached.
test test-graphics test-long test-soak: export OPENBLAS_NUM_THREADS = 1
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-graphics test-long test-soak lint docs reference constraints

demo: .venv/.installed
	$(BIN)/grouser run moon-traverse

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4

test-graphics: .venv/.installed-dev node_modules/.installed
	$(BIN)/pytest -m 'graphics and not long' -n auto --maxprocesses 4

test-long: .venv/.installed-dev node_modules/.installed
	$(BIN)/pytest -m long -n auto --maxprocesses 4

test-soak: .venv/.installed-dev
	$(BIN)/pytest -m soak -n auto tests/mixed

docs: .venv/.installed-dev
	$(BIN)/python docs/tools/reference.py --check
	$(BIN)/sphinx-build -q -W -E -c docs -d build/doctrees . build/manual
	cp build/manual/README.html build/manual/index.html

reference: .venv/.installed-dev
	$(BIN)/python docs/tools/reference.py

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome check .
	npx tsc

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Grouser needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/.installed

node_modules/.installed: package.json
	npm install --silent
	touch $@

# Pins the newest versions that fit pyproject.toml, for every platform. Needs uv.
constraints:
	uv pip compile -q --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml -o constraints.txt
