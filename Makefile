# `make open`, `make demo` and `make test` set up all that they need, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: open demo quick test lint pins

open: .venv/product
	$(BIN)/scrapwatch open

demo: .venv/product
	$(BIN)/scrapwatch demo

test: .venv/tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick: .venv/tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/product: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/tools: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[avro,dask,tabnet]' --group dev
	touch $@
