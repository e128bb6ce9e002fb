PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-long lint test-arm64 bench accuracy reference

demo: $(VENV)/.demo
	$(BIN)/edged demo

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-long: $(VENV)/.dev
	$(BIN)/pytest -m long

test-arm64:
	deploy/check-arm64.sh

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed

accuracy: $(VENV)/.dev
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.papers
	$(BIN)/python -m benchmarks.self_check

reference: $(VENV)/.dev
	$(BIN)/python -m edged.config.reference > docs/options.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
