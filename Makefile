STUDY ?= demo
OUT ?= build
PYTHON ?= python3
BIN := .venv/bin

.PHONY: site install test test-fast test-torch test-browser lint bench validate serve docs requirements

site: install $(if $(filter interpretability,$(STUDY)),.venv/torch)
	$(BIN)/auditfolio build "$(STUDY)" --out "$(OUT)" $(if $(DATA),--data "$(DATA)") $(if $(JOBS),--jobs $(JOBS))

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("auditfolio needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

test: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# A quick part of the tests: known answers for the readers, the statistics and the pages.
FAST_TESTS := tests/experiments/data tests/experiments/stats tests/experiments/tasks/test_reading_targets.py \
	tests/experiments/privacy/test_ledger.py tests/experiments/models/test_supplied.py \
	tests/site_builder/test_markup.py tests/site_builder/test_numbers.py tests/site_builder/test_views.py \
	tests/specs/test_specs.py tests/specs/test_verdict_names.py tests/test_study_file.py \
	$(foreach name,effects fairness lime performance shapley,tests/experiments/analyses/test_$(name).py)

test-fast: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(FAST_TESTS)

# PyTorch is a large download, so only what needs it installs it.
.venv/torch: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[torch]" torch==2.13.0
	touch $@

test-torch: .venv/torch
	$(BIN)/pytest --numprocesses auto --dist loadgroup tests/torch_extra

# Needs Chromium, on the PATH or named by CHROMIUM. Very rarely the browser never reports that a page has
# loaded, so such a test is run once more. A failed assertion is never retried.
test-browser: install
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[browser]"
	$(BIN)/auditfolio build demo --out "$(OUT)"
	SITE="$(OUT)/site" $(BIN)/pytest --numprocesses auto --reruns 1 --only-rerun "Page.goto: Timeout" tests/browser
	$(BIN)/python .ci/build_with_zensical.py "$(OUT)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/torch
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks.ratios $(if $(DATA),--data "$(DATA)")
	$(BIN)/python -m benchmarks.builds $(if $(DATA),--data "$(DATA)")
	for name in censored environments trees frontier images regions networks many_images growth; do $(BIN)/python -m benchmarks.$$name || exit; done

validate: .venv/torch
	$(BIN)/python -m benchmarks.validate

serve: install
	test -f "$(OUT)/site/index.html" || $(MAKE) site
	$(BIN)/auditfolio serve --out "$(OUT)"

docs: install
	$(BIN)/python -m tools.reference

# One pinned set for every supported Python and platform. Needs uv.
requirements:
	uv pip compile pyproject.toml --extra demo --extra dev --extra dask --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --output-file requirements.txt --quiet
