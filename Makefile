# Each target makes the virtual environment and installs what it needs.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNELS := $(shell find tokfw plugins -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: demo test test-slow test-pure test-example lint docs bench fuzz packages

demo: $(VENV)/kernels.stamp
	$(BIN)/tokfw show demo --ids "Hello, I'm a language model, and this is what I see.<|im_end|>"

test: $(VENV)/kernels.stamp $(VENV)/test.stamp
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

# The comparisons on real vocabularies, and the tests that start other programs.
test-slow: $(VENV)/kernels.stamp $(VENV)/test.stamp
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

# The comparisons with tokenizers once more, with Python in the place of every kernel.
test-pure: $(VENV)/kernels.stamp $(VENV)/test.stamp
	TOKFW_PURE=1 $(BIN)/pytest -q -n auto --dist worksteal \
		tests/parity/test_parity.py tests/parity/test_random_pipelines.py \
		tests/decoding/test_stream.py tests/parity/test_pitfalls.py

test-example: $(VENV)/kernels.stamp $(VENV)/test.stamp
	$(PIP) "./examples/rwkv[test]"
	$(BIN)/pytest -q examples/rwkv; status=$$?; $(BIN)/python -m pip uninstall -q -y tokfw-rwkv; exit $$status

lint: $(VENV)/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as a site in build/site. A broken link or reference is an error.
docs: $(VENV)/docs.stamp
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

bench: $(VENV)/kernels.stamp $(VENV)/test.stamp
	$(BIN)/python benchmarks/speed.py --chart docs/images/speed.svg
	for name in memory long_inputs python_model sampling training corpus; do $(BIN)/python benchmarks/$$name.py || exit; done

fuzz:
	fuzz/run

packages:
	scripts/check-packages

$(VENV)/install.stamp: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	$(PIP) --group build
	@echo "Compiling the kernels, which takes about a minute."
	$(PIP) --no-build-isolation --editable .
	$(BIN)/python -m compileall -q tokfw plugins
	touch $@

# An edited kernel is built again. After a fresh install, none is newer than its stamp.
$(VENV)/kernels.stamp: $(KERNELS) $(VENV)/install.stamp
	$(if $(filter $(VENV)/install.stamp,$?),,$(BIN)/python setup.py --quiet build_ext --inplace)
	touch $@

$(VENV)/test.stamp: $(VENV)/install.stamp
	$(PIP) --group test
	touch $@

$(VENV)/lint.stamp: $(VENV)/test.stamp
	$(PIP) --group lint
	touch $@

$(VENV)/docs.stamp: $(VENV)/install.stamp
	$(PIP) --group docs
	touch $@
