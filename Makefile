PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
MODEL ?= local/HuggingFaceTB/SmolLM2-1.7B-Instruct
OLDEST := build/venv-oldest
ENGINES := build/venv-engines
PEERS := build/peers

.PHONY: demo walkthrough pictures lint bench dabench bench-planning
.PHONY: test test-long test-browser test-oldest test-embedded
.PHONY: test-resolving test-servers test-engines test-kills test-postgres

# $(call environment,FOLDER,WHAT TO INSTALL). Dependency groups need pip 25.1.
define environment
	$(PYTHON) -m venv $(1)
	$(1)/bin/python -m pip install --quiet "pip>=25.1"
	$(1)/bin/python -m pip install --quiet $(2)
	touch $@
endef

demo: $(VENV)/.demo
	$(BIN)/jupyter-planner demo build/demo

walkthrough: $(VENV)/.test
	$(BIN)/python -m tests.walkthrough $(ARGS)

# The walkthrough's pictures and the README's animation. It needs Chromium.
pictures: $(VENV)/.test
	$(BIN)/python -m tests.walkthrough.pictures

# Under PYTHONDONTWRITEBYTECODE, each of the tests' kernels would compile the package again.
COMPILE = $(BIN)/python -m compileall -q jupyter_planner

PYTEST = PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --dist loadfile

# Three workers on two cores, because each spends part of its time waiting for a kernel.
test: $(VENV)/.test
	$(COMPILE)
	$(PYTEST) -n 3 -m "not (browser or long or slow)" $(ARGS)

test-long: $(VENV)/.test
	$(COMPILE)
	$(PYTEST) -n 2 -m long $(ARGS)

test-browser: $(VENV)/.test node_modules/.ready
	$(COMPILE)
	$(PYTEST) -n 2 -m browser $(ARGS)

# mypy reads the types of the embedded model's libraries, which the demo installs.
lint: $(VENV)/.test $(VENV)/.demo node_modules/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# On the `oldest` group, which is Colab's pins. The ignored files fake a widget's comm with a
# package that ipywidgets 7 does not use.
test-oldest: $(OLDEST)/.ready $(VENV)/.test node_modules/.ready
	$(COMPILE)
	PATH="$(abspath $(OLDEST))/bin:$$PATH" $(OLDEST)/bin/pytest -n 2 -m "kernel and not browser" \
		--ignore tests/browser --ignore tests/ui/test_widget.py
	$(OLDEST)/bin/pytest -n 2 -m "not (kernel or slow)" \
		tests/agent tests/data tests/kernel tests/models tests/run tests/test_installing.py
	OLD_KERNEL_PYTHON=$(abspath $(OLDEST))/bin/python $(BIN)/pytest tests/browser/test_old_kernel.py

# pip finds versions that suit both our wheel and each of the others. Nothing is installed.
RESOLVE = $(BIN)/python -m pip install --quiet --dry-run --ignore-installed build/wheel/*.whl
test-resolving: $(VENV)/.test
	rm -rf build/wheel
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel .
	$(RESOLVE) --group oldest
	$(RESOLVE) "litellm>=1.90"
	$(RESOLVE) "langchain-openai>=1.1"
	$(RESOLVE) "databricks-openai>=0.18"

test-embedded: $(VENV)/.test $(VENV)/.demo
	$(BIN)/pytest -m slow tests/models/test_embedded_smoke.py

# Real models on a real Ollama and llama-server. It needs micromamba and a C++ compiler.
test-servers: $(VENV)/.test $(VENV)/.demo
	$(BIN)/pytest -m slow tests/servers $(ARGS)

# Plans on real local PySpark and Dask. It needs Java 17.
test-engines: $(ENGINES)/.ready
	$(ENGINES)/bin/pytest -m slow tests/data/test_engines.py tests/run/test_on_engines.py

test-kills: $(VENV)/.test
	SEEDS=50 $(BIN)/pytest tests/run/test_faults.py -k kill

# Writes to a real PostgreSQL on loopback. It needs the server's programs, on the PATH or where
# Debian installs them.
test-postgres: $(VENV)/.test
	$(BIN)/python -m pip install --quiet --group postgres
	$(BIN)/pytest -m slow tests/run/test_on_postgres.py

bench: $(VENV)/.test $(PEERS)/agents/.ready $(PEERS)/magics/.ready
	$(BIN)/python -m tests.bench --peers $(PEERS) $(ARGS)

dabench: $(VENV)/.demo
	@test -n "$(DATA)" || { echo "Name the data's folder: make dabench DATA=path/to/dabench"; exit 2; }
	$(BIN)/python -m tests.bench.dabench $(DATA) --model $(MODEL) $(ARGS)

# The planning table of docs/benchmarks.md.
bench-planning: export JUPYTER_PLANNER_QUANT ?= Q4K
bench-planning:
	$(MAKE) dabench ARGS="--questions second --modes always,off --results build/planning.jsonl $(ARGS)"

$(VENV)/.demo: pyproject.toml
	$(call environment,$(VENV),-e ".[demo]")
	$(BIN)/python -m pip install --quiet -e ".[local]" \
		|| echo "The embedded model is not available here. See docs/models.md for the others."

$(VENV)/.test: pyproject.toml
	$(call environment,$(VENV),-e ".[demo]" --group test --group lint)

$(OLDEST)/.ready: pyproject.toml
	$(call environment,$(OLDEST),-e ".[demo]" --group test --group oldest)

$(ENGINES)/.ready: pyproject.toml
	$(call environment,$(ENGINES),-e . --group engines)

$(PEERS)/%/.ready: pyproject.toml
	$(call environment,$(PEERS)/$*,--group peer-$*)

node_modules/.ready: package.json
	@if command -v npm >/dev/null; then npm install --silent --no-package-lock && touch $@; \
	else echo "There is no npm, so the accessibility test will be skipped."; fi
