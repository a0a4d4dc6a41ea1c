PYTHON ?= python3
# SGLang installs on Linux only. Elsewhere, engine=auto takes the transformers engine.
EXTRAS ?= $(if $(filter Linux,$(shell uname -s)),sglang,train),dev
# vLLM's pins conflict with SGLang's, so EXTRAS=vllm,dev has an environment and constraints of its own.
APART := $(if $(findstring vllm,$(EXTRAS)),-vllm)
VENV := .venv$(APART)
CONSTRAINTS := constraints$(APART).txt
BIN := $(VENV)/bin
UV := $(BIN)/uv pip
INSTALLED := $(VENV)/installed-$(EXTRAS)

.PHONY: install run test quick gpu bench proof lint constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml $(CONSTRAINTS)
	PYTHON='$(PYTHON)' docker/install $(VENV) $(EXTRAS) --editable
	touch $@

run: install
	$(BIN)/sparring train out=runs/demo $(ARGS)

# Two processes, since much of the time goes to imports that use one core. Each group of tests shares a Ray.
test: install
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

# The tests that start no Ray.
quick: install
	$(BIN)/pytest -m 'not stack' $(ARGS)

# The tests that need one CUDA GPU, and the engines' contract on it.
gpu: install
	$(BIN)/pytest --gpu $(ARGS)

# Each peer is installed apart. TRL runs on this environment's torch.
.venv/peers/installed: benchmarks/speed/peers/deepeval.txt benchmarks/speed/peers/trl.txt | $(INSTALLED)
	rm -rf .venv/peers
	$(BIN)/uv venv --quiet --python $(BIN)/python .venv/peers/deepeval
	$(UV) install --quiet --compile-bytecode --python .venv/peers/deepeval --requirement benchmarks/speed/peers/deepeval.txt
	$(UV) install --quiet --python $(BIN)/python --no-deps --target .venv/peers/trl --requirement benchmarks/speed/peers/trl.txt
	touch $@

# On a GPU where there is one.
bench: install .venv/peers/installed
	$(BIN)/python -m benchmarks.speed runs/bench $(ARGS)

# ARGS="--star FILE" names STAR's dialogues.
proof: install
	$(BIN)/python -m benchmarks.proof runs/proof $(ARGS)
	$(BIN)/python -m benchmarks.proof.table runs/proof

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
ifeq ($(shell uname -s),Linux)
	$(BIN)/hadolint docker/*.Dockerfile
	$(BIN)/shellcheck docker/install .ci/* tests/cluster/*.sh
endif

constraints:
	{ head -n 1 $(CONSTRAINTS); $(UV) freeze --quiet --python $(BIN)/python --exclude-editable --exclude pip; } > constraints.new
	mv constraints.new $(CONSTRAINTS)
