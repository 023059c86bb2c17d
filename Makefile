PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
RELEASED := 342e1b1
GEMINI := @google/gemini-cli@0.72.0
OFFLINE := PATH="$(CURDIR)/.tools/node_modules/.bin:$$PATH" "$(BIN)/python" tests/offline.py

.PHONY: local-trial demo quick test windows newest lowest lint docs picture record record-releases record-closure bench refit fuzz

demo: .venv/installed
	"$(BIN)/mcpbudget" check examples --isolated --all-profiles

quick: .venv/installed-dev
	$(OFFLINE) "$(BIN)/pytest" -n auto -m "not slow and not thorough" $(ARGS)

test: .venv/installed-dev .tools/installed
	$(OFFLINE) "$(BIN)/pytest" -n auto $(ARGS)

windows: .venv/installed-dev .tools/installed
	.ci/windows -n 2 -m "launch or not slow and not thorough" $(ARGS)

newest: .venv/installed-dev
	[ -d .venv/python ] || ! command -v micromamba > /dev/null || \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.venv/python" --channel conda-forge python
	"$(BIN)/uv" venv --quiet --clear .venv/newest \
		$$([ -d .venv/python ] && echo --python .venv/python/bin/python || echo --managed-python --python 3)
	"$(BIN)/uv" pip install --quiet --python .venv/newest --editable '.[all]' pytest pytest-xdist mcp
	$(OFFLINE) .venv/newest/bin/pytest -n auto -m "not slow and not thorough" $(ARGS)

lowest: .venv/installed-dev
	"$(BIN)/uv" venv --quiet --clear --python "$(BIN)/python" .venv/lowest
	"$(BIN)/uv" pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[all]'
	"$(BIN)/uv" pip install --quiet --python .venv/lowest pytest pytest-xdist mcp
	$(OFFLINE) .venv/lowest/bin/pytest -n auto -m "not slow" $(ARGS)

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict mcpbudget
	"$(BIN)/mypy" --strict --platform win32 --cache-dir .mypy_cache/win32 mcpbudget
	"$(BIN)/lint-imports" --no-cache

docs: .venv/installed
	"$(BIN)/python" docs/generate_rules.py > docs/rules.md

picture: .venv/installed
	"$(BIN)/python" -X utf8 docs/generate_picture.py > docs/picker.svg

record: .venv/installed .tools/installed
	$(OFFLINE) "$(BIN)/python" tests/conformance/record.py $(CASES)

record-releases: .venv/installed
	for release in 0.40.1 0.51.0 0.61.0; do npm install --silent --ignore-scripts --no-audit \
		--no-fund --prefix .tools/releases/$$release @google/gemini-cli@$$release; done
	$(OFFLINE) "$(BIN)/python" tests/conformance/record_releases.py

record-closure: .venv/installed .tools/installed
	$(OFFLINE) "$(BIN)/python" tests/conformance/record_closure.py

bench: .venv/installed .tools/installed .tools/released
	npm install --silent --prefix .tools --no-audit --no-fund $$(cat benchmarks/servers.txt)
	$(OFFLINE) "$(BIN)/python" benchmarks/against_release.py .tools/released/.venv/bin/mcpbudget
	$(OFFLINE) "$(BIN)/python" benchmarks/launch.py
	PYTHONPATH=tests:tests/conformance $(OFFLINE) "$(BIN)/python" benchmarks/switch.py
	$(OFFLINE) "$(BIN)/python" benchmarks/speed.py
	$(OFFLINE) "$(BIN)/python" benchmarks/picker.py
	$(OFFLINE) "$(BIN)/python" benchmarks/growth.py

.tools/released:
	git clone --quiet . $@
	git -C $@ checkout --quiet $(RELEASED)
	$(MAKE) -C $@ .venv/installed

fuzz: .venv/installed-dev
	"$(BIN)/pip" install --quiet --editable '.[fuzz]'
	"$(BIN)/python" tests/fuzz_jsonc.py -max_total_time=600 -artifact_prefix=.venv/ $(ARGS)

local-trial: .venv/installed-dev .tools/llama .tools/SmolLM2-360M-Instruct.gguf
	$(OFFLINE) "$(BIN)/python" benchmarks/local_model/run.py .tools/llama/bin/llama-server \
		.tools/SmolLM2-360M-Instruct.gguf $(ARGS)

.tools/llama:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge llama.cpp

.tools/SmolLM2-360M-Instruct.gguf: | .venv/installed
	"$(BIN)/pip" install --quiet --editable '.[local-model]'
	mkdir -p .tools
	"$(BIN)/python" benchmarks/local_model/convert.py $@

refit: .tools/catalogs/probed
	"$(BIN)/pip" install --quiet --editable '.[fit]'
	"$(BIN)/python" benchmarks/fit_suggest.py .tools/catalogs
	"$(BIN)/python" benchmarks/suggest.py .tools/catalogs

.tools/catalogs/probed: benchmarks/catalogs.toml | .venv/installed-dev
	"$(BIN)/python" benchmarks/catalogs.py install .tools/catalogs
	$(OFFLINE) "$(BIN)/python" benchmarks/catalogs.py probe .tools/catalogs
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	"$(BIN)/pip" install --quiet --editable '.[dev]'
	touch $@

.tools/installed: Makefile
	@if command -v npm > /dev/null; then \
		npm install --silent --prefix .tools --no-audit --no-fund $(GEMINI) && touch $@; \
	else echo "Without Node.js, the tests that start Gemini CLI are skipped."; fi
