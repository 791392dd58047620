# Needs only Python 3.11+ and make. Without uv on PATH, it is installed into .tools/.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
PORT ?= 8000

.PHONY: demo test chaos bench bench-peers bench-scale lint screenshot install

demo: install
	$(BIN)/okayed demo --port $(PORT)

test: install
	$(BIN)/pytest -n 2 $(ARGS)

# Needs PostgreSQL and Redis installed, and starts its own. For the options: make chaos ARGS=--help
chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: install
	$(BIN)/python -m benchmarks.wide $(ARGS)

bench-peers: $(UV)
	$(UV) run --locked --group peers python -m benchmarks.peers $(ARGS)

bench-scale: install
	$(BIN)/python -m benchmarks.scale $(ARGS)

# mypy and the migrations check load the settings, so they get a throwaway data folder and no real database.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	export OKAYED_HOME="$$(mktemp -d)" DATABASE_URL= REDIS_URL= OKAYED_AGENTS=okayed.demo.agents && trap 'rm -r "$$OKAYED_HOME"' EXIT && \
		$(BIN)/mypy && $(BIN)/okayed makemigrations --check --dry-run

screenshot: install
	$(BIN)/python -m docs.screenshot

install: $(UV)
	$(UV) sync --locked

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
