PYTHON ?= python3
BIN := .venv/bin
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)

.PHONY: demo test lint

demo: .venv/daemon-installed
	$(BIN)/shipfire demo $$([ -t 0 ] && echo --keep-running)

test: .venv/everything-installed .tools/mediamtx/bin/mediamtx system-tools .tools/prometheus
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

# The console and the dataset app are tested in a real browser, and the units by systemd's own checker.
.PHONY: system-tools
system-tools:
	@command -v chromium >/dev/null && command -v systemd-analyze >/dev/null || { \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium systemd >/dev/null; }

# Unpacked rather than installed, which would start a service. conda-forge's build lacks promtool.
.tools/prometheus:
	$(SUDO) apt-get update -qq
	rm -rf $@.partial && mkdir -p $@.partial
	cd $@.partial && apt-get download -qq '^(prometheus|promtool)$$' && for deb in *.deb; do dpkg -x $$deb .; done
	rm $@.partial/*.deb
	mv $@.partial $@
