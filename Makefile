PYTHON ?= python3
BIN := .venv/bin
PINS := layers/core/requirements.txt infra/dev-constraints.txt
# The folder with LoCoMo's conversations, one JSON file each: see docs/benchmarks.md.
LOCOMO ?= locomo
# Of the embedder's layer.
ARCHITECTURE ?= arm64

# SAM and Lambda's Python each have an environment of their own, inside .venv.
WITH_SAM := PATH="$(CURDIR)/.venv/sam/bin:$(CURDIR)/.venv/runtime/bin:$$PATH" \
	__SAM_CLI_APP_DIR="$(CURDIR)/.venv/sam" AWS_EC2_METADATA_DISABLED=true
BUILT := .aws-sam/build/template.yaml
LAYER_SOURCES := $(shell find functions layers/core -type f -not -name '*.pyc')
# Those of these that need only a client, or only the stores, are run on a deployment.
SMOKE_TESTS := tests/smoke tests/local/test_stand_ins.py tests/features/history/test_history.py \
	tests/features/documents/test_store.py tests/features/working_memory/test_working_memory.py

TYPESCRIPT := clients/typescript
# The AI SDK and Mastra need this Node. Without it the TypeScript steps are skipped, but never in CI.
HAS_NODE = $(CI)$(shell node -p 'process.features.typescript || ""' 2>/dev/null)
npm = $(if $(HAS_NODE),$(MAKE) -s $(TYPESCRIPT)/node_modules && cd $(TYPESCRIPT) && npm --silent $(1),\
	@echo "Skipped for $(TYPESCRIPT), which needs Node 22.18 or later: npm $(1)")

GOPHER := tests/rig/gopher
# Without Go the steps on gopher-lua are skipped, but never in CI.
HAS_GO = $(CI)$(shell command -v go)
with_go = $(if $(HAS_GO),$(1),@echo "Skipped, for want of Go: $(2)")
# These run once: on gopher-lua, or without Go on Redis's Lua, as all other tests do.
GOPHER_TESTS := tests/features tests/storage tests/cli/test_doctor.py
PYTEST := $(BIN)/pytest -q -n 3 --dist loadfile -m "not long"

# The tests start hundreds of processes, and each would compile every import again.
unexport PYTHONDONTWRITEBYTECODE
export HF_HUB_DISABLE_TELEMETRY := 1
export SAM_CLI_TELEMETRY := 0

.PHONY: test-agents test-long test-python test-gopher test-typescript npm-package
.PHONY: install demo serve test quick lint openapi pins provision secret validate build embedder-layer \
	emulate sam-local smoke bench bench-bill bench-cache bench-replay bench-recall fit-recall bench-answers bench-truth

install: .venv/dev

demo: .venv/local
	@$(BIN)/longthread demo

serve: .venv/local
	@$(BIN)/longthread serve

test: test-python test-gopher test-typescript

# The tests' processes already fill the cores, and these libraries' idle threads would spin.
test-python test-gopher test-long quick: export OPENBLAS_NUM_THREADS := 1
test-python test-gopher test-long quick: export TOKENIZERS_PARALLELISM := false

test-python: .venv/dev
	$(PYTEST) $(if $(HAS_GO),$(GOPHER_TESTS:%=--ignore %))

test-gopher: .venv/dev
	@rm -rf .longthread/gopher/run
	$(call with_go,TEST_LUA=gopher $(PYTEST) $(GOPHER_TESTS) && $(BIN)/python -m tests.rig.gopher,the tests on gopher-lua)

test-long: .venv/dev
	$(BIN)/pytest -q -n 3 -m long

# The newest releases of the real coding agents. They run in a scratch home, against a scripted model.
test-agents: .venv/dev
	npm install --prefix .venv/agents --loglevel=error --ignore-scripts --no-audit --no-fund \
		@anthropic-ai/claude-code@latest @openai/codex@latest @google/gemini-cli@latest
	cd .venv/agents && env -i PATH="$$PATH" HOME="$$PWD" \
		node node_modules/@anthropic-ai/claude-code/install.cjs
	CODING_AGENTS="$(CURDIR)/.venv/agents/node_modules/.bin" $(BIN)/pytest -q tests/coding_agents $(ARGS)

test-typescript: .venv/dev
	$(call npm,test)

# The features that a change is most likely to break, and first those that failed last time.
quick: .venv/dev
	$(PYTEST) -x --failed-first tests/features tests/formats $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m infra.check_lua
	$(call with_go,cd $(GOPHER) && go vet && ! gofmt -l . | grep .,go vet)
	$(BIN)/python -m longthread.handlers.openapi | diff docs/openapi.json - \
		|| { echo "docs/openapi.json is out of date: run make openapi"; exit 1; }
	$(call npm,run lint)

openapi: .venv/dev
	$(BIN)/python -m longthread.handlers.openapi > docs/openapi.json
	@$(MAKE) -s $(TYPESCRIPT)/node_modules
	cd $(TYPESCRIPT) && npm --silent run openapi

npm-package: $(TYPESCRIPT)/node_modules
	@mkdir -p dist
	@cd $(TYPESCRIPT) && npm --silent pack --pack-destination "$(CURDIR)/dist"

$(TYPESCRIPT)/node_modules: $(TYPESCRIPT)/package-lock.json
	@cd $(TYPESCRIPT) && npm ci --loglevel=error --ignore-scripts --no-audit --no-fund
	@touch $@

# Only the command line needs these, and httpx would import click and rich if they were there.
NOT_IN_LAYER := click markdown-it-py mdurl pygments rich tqdm uvicorn waitress
pins: | $(BIN)/uv
	$(pin) layers/core/requirements.txt pyproject.toml --extra server --python-version 3.13 \
		--python-platform linux $(foreach it,$(NOT_IN_LAYER),--no-emit-package $(it))
	$(pin) infra/dev-constraints.txt pyproject.toml --all-extras --universal --python-version 3.11 \
		--constraint layers/core/requirements.txt
	echo aws-sam-cli | $(pin) infra/sam-requirements.txt - --universal --python-version 3.11

provision secret: .venv/local
	@$(BIN)/python -m infra.$@ $(ARGS)

# What `sam validate --lint` runs, but once for all the templates.
validate: .venv/sam/ready
	$(WITH_SAM) cfn-lint --region us-east-1 --template template.yaml infra/*.yaml

build: $(BUILT)

$(BUILT): template.yaml $(LAYER_SOURCES) .venv/sam/ready .venv/runtime/ready
	$(WITH_SAM) sam build

embedder-layer: $(BUILT) .venv/dev
	.venv/runtime/bin/python layers/core/build_layer.py layers/embedder .aws-sam/embedder $(ARCHITECTURE)
	$(BIN)/python -m infra.embedder_layer

emulate: ARCHITECTURE = $(if $(filter x86_64,$(shell uname -m)),x86_64,arm64)
emulate: embedder-layer
	$(WITH_SAM) $(BIN)/pytest -q tests/emulated

sam-local: $(BUILT) .venv/dev
	@$(WITH_SAM) $(BIN)/python -m infra.sam_local $(ARGS)

smoke: .venv/dev
	$(BIN)/python -m pytest -q -rs --noconftest -p tests.smoke.deployment $(SMOKE_TESTS) $(ARGS)

bench: .venv/dev $(BUILT)
	$(BIN)/python -m benchmarks.contention
	$(BIN)/python -m benchmarks.latency
	$(WITH_SAM) $(BIN)/python -m benchmarks.cold_start
	$(BIN)/python -m benchmarks.search_cost
	$(BIN)/python -m benchmarks.context_cost
	$(BIN)/python -m benchmarks.long_thread
	$(BIN)/python -m benchmarks.tools
	$(BIN)/python -m benchmarks.transfer
	$(BIN)/python -m benchmarks.many_threads
	$(BIN)/python -m benchmarks.many_writers
	$(BIN)/python -m benchmarks.client
	$(BIN)/python -m benchmarks.adapters
	$(call npm,run bench)
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.refusals
	$(BIN)/python -m benchmarks.load
	$(BIN)/python -m benchmarks.scripts
	$(BIN)/python -m benchmarks.forgetting
	$(BIN)/python -m benchmarks.local_vectors

bench-bill: .venv/dev
	$(BIN)/python -m benchmarks.bill

bench-cache: .venv/dev
	$(BIN)/python -m benchmarks.prompt_cache $(LOCOMO)/26.json

bench-replay: .venv/dev
	$(BIN)/python -m benchmarks.replay $(LOCOMO)/26.json

bench-recall: .venv/dev
	$(BIN)/python -m benchmarks.recall $(LOCOMO) $(SETS) $(ARGS)

fit-recall: .venv/dev
	$(BIN)/python -m benchmarks.fit_recall $(LOCOMO) $(SETS) $(ARGS)

bench-truth: .venv/dev
	$(BIN)/python -m benchmarks.truth $(ARGS)

bench-answers: .venv/dev
	$(BIN)/python -m benchmarks.answers $(DATA)

# .venv/local and .venv/dev mark that the extra of that name is installed.
.venv/local .venv/dev: .venv/%: pyproject.toml $(PINS) | $(BIN)/uv
	@echo "Installing into .venv ..."
	@$(call install,.venv,--editable '.[$*]' $(PINS:%=--constraint %))
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Longthread needs Python 3.11 or later: make PYTHON=...")'
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/sam/ready: infra/sam-requirements.txt | $(BIN)/uv
	@$(PYTHON) -m venv --without-pip .venv/sam
	@$(call install,.venv/sam,--requirement $<)
	@# Keeps this SAM from looking for a newer version of itself.
	@echo '{"lastVersionCheck": 4102444800.0}' > .venv/sam/metadata.json
	@touch $@

# The variable lets pyenv find a version that is installed but not selected.
.venv/runtime/ready: infra/runtime-requirements.txt | $(BIN)/uv
	@PYENV_VERSION=3.13 python3.13 -m venv .venv/runtime \
		|| { echo "Building for Lambda needs python3.13 on PATH."; exit 1; }
	@$(call install,.venv/runtime,--requirement $<)
	@touch $@

pin = $(BIN)/uv pip compile --quiet --no-header --no-annotate $(ARGS) --output-file
# uv takes seconds where pip takes minutes, but only pip knows of a mirror named in pip.conf.
install = $(BIN)/uv pip install --quiet --python $(1)/bin/python $(2) \
	|| $(BIN)/pip --python $(1)/bin/python install --quiet $(2)
