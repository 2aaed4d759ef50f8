PYTHON ?= python3
BIN := .venv/bin
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))

.PHONY: plan test test-sweeps test-processes lint test-browser test-task-master test-mcp test-projects test-realworld test-real bench schema

# Agrees to the downloads and waits for no pipe, so that it also works with no terminal. `python main.py` asks first.
# Exit 3 is a plan that was written, with its findings shown.
plan: .venv/.run
	@PLANROOM_NO_WAIT=1 $(BIN)/python main.py --yes || [ $$? -eq 3 ]

# The tests import much, so bytecode is kept even where the environment says not to.
test: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n auto --dist worksteal

test-sweeps: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n auto --dist worksteal -m sweep

test-processes: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n auto -m "processes and not projects and not mcp_client"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Chromium and npm.
test-browser: .venv/.dev
	npm install --silent --no-package-lock --no-save --ignore-scripts --prefix .tools mermaid@11
	$(BIN)/python -m pytest -q -m browser

# Needs npm.
test-task-master: .venv/.dev
	npm install --silent --no-package-lock --no-save --ignore-scripts --prefix .tools/task-master task-master-ai@0.43.1
	$(BIN)/python -m pytest -q -m task_master

# Needs npm.
test-mcp: .venv/.dev
	npm install --silent --no-package-lock --no-save --ignore-scripts --prefix .tools/mcp @modelcontextprotocol/sdk@1 @modelcontextprotocol/client@2
	$(BIN)/python -m pytest -q -m mcp_client

# Needs PostgreSQL's programs. The tests start a server of their own, and install a project's packages.
test-projects: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n auto --dist loadscope -m projects

# Needs a package index. It works on a copy, as on a fresh clone.
test-realworld: .venv/.run
	rm -rf .tools/realworld && mkdir -p .tools && cp -r examples/realworld .tools/
	cd .tools/realworld && ../../$(BIN)/python ../../main.py scaffold spec.py --out . --update --yes
	cd .tools/realworld && .venv/bin/python -m pytest -q --require-built
	cd .tools/realworld && ../../$(BIN)/python ../../main.py verify spec.py --start ".venv/bin/python -m conduit_api"

# Needs llama-server. Downloads Ollama and a 270 MB model into .tools/.
test-real: .venv/.dev
	$(BIN)/python -m pytest -q -m real_model

bench: .venv/.bench
	$(BIN)/python -m bench.plans $(ARGS)

schema: .venv/.run
	$(BIN)/python -c 'import json; from planroom.plan.parsing import file_schema; print(json.dumps(file_schema(), indent=2))' > docs/plan.schema.json

.venv/.run: requirements.txt
	@$(PYTHON) -c '$(NEW_ENOUGH)' || { echo "Planroom needs Python 3.11 or later, and $(PYTHON) is not. Name one, as in: make PYTHON=python3.12" >&2; exit 2; }
	@$(BIN)/python -c 'import pip; $(NEW_ENOUGH)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -r $<
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.run
	$(BIN)/python -m pip install --quiet -r $<
	@touch $@

.venv/.bench: bench/requirements.txt .venv/.run
	$(BIN)/python -m pip install --quiet -r $<
	@touch $@
