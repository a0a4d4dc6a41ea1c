PYTHON ?= python3
# SGLang installs on Linux only. Elsewhere, engine=auto takes the transformers engine.
EXTRAS ?= $(if $(filter Linux,$(shell uname -s)),sglang,train),dev
BIN := .venv/bin
UV := $(BIN)/uv pip
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: install run test quick gpu bench proof lint constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sparring needs Python 3.11 or newer: make PYTHON=...")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $$(grep '^uv==' constraints.txt)
	$(UV) install --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

run: install
	$(BIN)/sparring train out=runs/demo $(ARGS)

# Two processes, since much of the time goes to imports that use one core. Each group of tests shares a Ray.
test: install
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

# The tests that start no Ray.
quick: install
	$(BIN)/pytest -m 'not stack' $(ARGS)

# The tests that need one CUDA GPU.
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

constraints:
	{ head -n 1 constraints.txt; $(UV) freeze --quiet --python $(BIN)/python --exclude-editable --exclude pip; } > constraints.new
	mv constraints.new constraints.txt
