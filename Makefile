PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/daemon-installed
	$(BIN)/shipfire demo

test: .venv/everything-installed .tools/mediamtx/bin/mediamtx chromium
	$(BIN)/pytest

lint: .venv/everything-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/daemon-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/everything-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e '.[train,onnx,augment,dev]'
	touch $@

.tools/mediamtx/bin/mediamtx: | .venv/everything-installed
	$(BIN)/python scripts/install_mediamtx.py .tools/mediamtx

# The dataset app is tested in a real browser.
.PHONY: chromium
chromium:
	@command -v chromium >/dev/null || { \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq && $$sudo apt-get install -y -qq chromium >/dev/null; }
