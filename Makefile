# Needs Python 3.11 or newer, make and git. Everything else is installed into .venv and .cache.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: help install demo broker test lint format docs constraints clean

help:  ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 14

install: $(VENV)/.installed  ## Install agewatch into .venv

demo: install  ## Run the engine on a generated stream
	$(BIN)/agewatch demo

broker: $(VENV)/.dev  ## Run a throwaway Kafka broker on 127.0.0.1:9092 until Ctrl-C; PORT=N for another port
	@exec $(BIN)/python -m tests.kafka.broker --port $(or $(PORT),9092)

test: $(VENV)/.dev  ## Run the tests, on a real Kafka broker where one can be had; ARGS goes to pytest
	$(BIN)/python -m pytest $(ARGS)

# mypy cannot follow an editable install's import hook, so it gets the package as a folder of links.
lint: $(VENV)/.dev  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p .cache/typed/agewatch && ln -sf $(addprefix ../../../,daemon profiling resources) .cache/typed/agewatch
	MYPYPATH=.cache/typed $(BIN)/mypy -p agewatch -p benchmarks
	MYPYPATH=.cache/typed $(BIN)/mypy docs/generate.py deploy/receiver.py

format: $(VENV)/.dev  ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: install  ## Regenerate the settings and metrics pages
	$(BIN)/python docs/generate.py

constraints: $(BIN)/python  ## Pin new dependencies; ARGS=--upgrade moves every pin
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate --no-header \
		--output-file constraints.txt $(ARGS) pyproject.toml

clean:  ## Remove everything that was installed or built
	rm -rf $(VENV) .cache build dist *.egg-info

$(BIN)/python:
	$(if $(PYTHON),,$(error agewatch needs Python 3.11 or newer; name yours with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV) || { rm -rf $(BIN); exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing agewatch into $(VENV), which takes a minute or two"
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing agewatch and its test tools into $(VENV), which takes a minute or two"
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
