PYTHON ?= python3
BIN := .venv/bin

# uv installs several times as fast as pip, so fetch it if the machine has none. It does not read pip's settings,
# such as a mirror's address, so pip takes over if it fails.
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
UV := $(or $(shell command -v uv),$(PIP) uv && $(BIN)/uv)
install = $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python $(1) || $(PIP) $(1)

.PHONY: demo test lint setup pins

demo: .venv/runs
	$(BIN)/treegrade demo

test: setup
	$(BIN)/pytest -n auto --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This repository is a course too, and plain nbgrader needs its assignments in the gradebook.
setup: .venv/installed
	@test -f gradebook/gradebook.db || $(BIN)/python scripts/register.py

# The demo needs none of the tools for development.
.venv/runs: requirements.txt pyproject.toml | $(BIN)/python
	$(call install,--constraint requirements.txt --editable .)
	touch $@

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(call install,--requirement requirements.txt --editable .)
	touch $@ .venv/runs

$(BIN)/python:
	$(PYTHON) -m venv .venv

# For maintainers; needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--upgrade pyproject.toml --output-file requirements.txt
