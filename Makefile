PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
IN_PARALLEL := --numprocesses=2 --dist=worksteal
PYTEST := $(BIN)/pytest $(IN_PARALLEL)

.PHONY: run test lint format bench bench-alerts bench-cluster bench-collections bench-documents bench-git bench-load bench-memory bench-notes test-browser test-lowest test-newest test-opensearch test-postgres pins programs ripgrep

run: .venv/installed programs
	$(BIN)/hldsearch serve --demo --bind 127.0.0.1:$(PORT)

test: .venv/installed-dev programs
	$(PYTEST) $(ARGS)

test-postgres: .venv/installed-dev programs
	scripts/with-postgres $(PYTEST) -m database $(ARGS)

# These nodes live for minutes, so Java's optimising compiler and its concurrent collector would
# cost more than they save.
test-opensearch: export OPENSEARCH_JAVA_OPTS = -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch \
	-XX:-UseG1GC -XX:+UseSerialGC
test-opensearch: .venv/installed-dev programs
	scripts/with-opensearch scripts/with-postgres sh -c "\
		$(PYTEST) -m 'both_engines or needs_cluster' $(ARGS) && \
		$(BIN)/pytest tests/opensearch/losing_a_node.py"

# On PostgreSQL, so that no run is needed for that alone.
pytest_in = scripts/with-postgres env HLD_RIPGREP=$(CURDIR)/.tools/$(1)/bin/rg \
	.tools/$(1)/bin/pytest $(IN_PARALLEL)

test-newest: MAY_DIFFER = sample or libraries or both_ripgreps or (both_databases and database)
test-newest: .tools/newest/installed
	$(call pytest_in,newest) -m 'needs_postgresql or (not once and ($(MAY_DIFFER)))' $(ARGS)

test-lowest: .tools/lowest/installed
	$(call pytest_in,lowest) -m 'not once and (sample or libraries)' $(ARGS)

test-browser: .venv/installed-dev programs
	scripts/oidc-provider
	$(PYTEST) tests/browser/test_*.py $(ARGS)

# In one process, since the tests share what each release has stored.
.PHONY: test-compatibility
test-compatibility: .venv/installed-dev programs
	$(BIN)/pytest tests/compatibility/test_*.py $(ARGS)

# It needs root, so .ci/run leaves it out.
.PHONY: test-image
test-image: .venv/installed-dev
	scripts/test-image $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hldsearch lint --check dead_link,dead_anchor
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/installed programs
	@test -n "$(CORPUS)" || { echo "Name a folder of documents: make bench CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.sources "$(CORPUS)" $(ARGS)

bench-alerts: .venv/installed-dev programs
	@test -n "$(CORPUS)" || { echo "Name a folder of runbooks and rules: make bench-alerts CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.alerts "$(CORPUS)" $(ARGS)

bench-cluster: .venv/installed-dev programs
	@test -n "$(CORPUS)" || { echo "Name a folder of documents: make bench-cluster CORPUS=folder" >&2; exit 2; }
	scripts/with-opensearch scripts/with-postgres $(BIN)/python -m benchmarks.cluster "$(CORPUS)" $(ARGS)

bench-collections: .venv/installed programs
	@test -n "$(CORPUS)" || { echo "Name a folder of Markdown: make bench-collections CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.many_collections "$(CORPUS)" $(ARGS)

bench-documents: .venv/installed programs
	@test -n "$(CORPUS)" || { echo "Name a folder of documents: make bench-documents CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.documents "$(CORPUS)"

bench-git: .venv/installed programs
	@test -n "$(CORPUS)" || { echo "Name a folder of Markdown: make bench-git CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.repositories "$(CORPUS)" $(ARGS)

bench-load: .venv/installed-dev programs
	@test -n "$(CORPUS)" || { echo "Name a folder of documents: make bench-load CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.load "$(CORPUS)" $(ARGS)

bench-memory: .venv/installed-dev programs
	@test -n "$(CORPUS)" || { echo "Name a folder of runbooks and rules: make bench-memory CORPUS=folder" >&2; exit 2; }
	$(BIN)/python -m benchmarks.memory "$(CORPUS)" $(ARGS)

bench-notes: .venv/installed-dev
	@test -n "$(NOTES)" || { echo "Name a JSON Lines file: make bench-notes NOTES=file" >&2; exit 2; }
	$(BIN)/python -m benchmarks.notes "$(NOTES)" $(ARGS)

# Needs uv. Existing pins are kept unless ARGS=--upgrade is given.
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(PIN) $(ARGS) pyproject.toml -o requirements.txt
	$(PIN) $(ARGS) pyproject.toml --all-extras -c requirements.txt -o requirements-dev.txt

programs ripgrep: $(BIN)/pip
	@scripts/ensure-programs

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "HLD Search needs Python 3.11 or later. Name one with PYTHON=python3.12.")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@

.tools/%/installed: requirements-dev.txt pyproject.toml scripts/install-versions | $(BIN)/pip
	scripts/install-versions $*
	@touch $@
