PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint setup pins

demo: setup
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

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# For maintainers; needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--upgrade pyproject.toml --output-file requirements.txt
