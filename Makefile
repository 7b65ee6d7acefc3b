PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint setup

demo: setup
	$(BIN)/fraud-assets demo

quick: setup
	$(BIN)/pytest -n 2 -m "not slow"

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,cluster]"
	touch $@
