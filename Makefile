PYTHON ?= python3
BIN := .venv/bin
# Ray starts three times as fast with bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint benchmark-tools

demo: .venv/.product
	mkdir -p runs
	$(BIN)/python examples/reactor.py runs/reactor.csv
	$(BIN)/rayident fit runs/reactor.csv -t product --test 0.2 --time-limit 10s
	@echo "The true formula: 12 + 40*feed*exp(-600/temperature)*pressure/(pressure + 2), with noise of 0.1"

test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tests.import_rules

benchmark-tools: .venv/.benchmarks

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: .venv/.product
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
