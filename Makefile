PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/daemon-installed
	$(BIN)/shipfire demo

test: .venv/everything-installed .tools/mediamtx/bin/mediamtx system-tools
	$(BIN)/pytest -n 3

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

# The dataset app is tested in a real browser, and the unit by systemd's own checker.
.PHONY: system-tools
system-tools:
	@command -v chromium >/dev/null && command -v systemd-analyze >/dev/null || { \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq && $$sudo apt-get install -y -qq chromium systemd >/dev/null; }
