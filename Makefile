PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest lint bench reproduce fuzz clean

demo: $(VENV)/.installed
	@mkdir -p build
	@$(BIN)/rankkern precompute --config configs/demo.toml --cache-dir build/cache
	@$(BIN)/rankkern gram --config configs/demo.toml --cache-dir build/cache -o build/demo.npy

test: $(VENV)/.installed-dev
	@$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

# Every >= in pyproject.toml becomes ==, in an environment of its own.
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	grep -oE '"[a-z_-]+>=[0-9.]+' pyproject.toml | tr -d '"' | sed 's/>=/==/' > build/oldest/pins.txt
	build/oldest/bin/python -m pip install --quiet --constraint build/oldest/pins.txt --editable '.[test]'
	build/oldest/bin/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Some hosts pin OpenBLAS to a slow kernel, which would flatter every ratio to NumPy.
bench: $(VENV)/.installed-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

# The published experiments, on whichever data sets you name: make reproduce COLON=colon.csv
experiment = $(if $($1),$(BIN)/rankkern evaluate "$($1)" --config configs/experiments/$2.toml \
	--report build/$3.html $(ARGS),@echo "Skipped $3: set $1 to its data file.")
reproduce: $(VENV)/.installed
	@mkdir -p build
	$(call experiment,EUROBAROMETER,eurobarometer,eurobarometer)
	$(call experiment,COLON,colon,colon)
	$(call experiment,SUSHI,conditional,sushi)
	$(call experiment,SUSHI,conditional-rest,sushi-rest)
	$(call experiment,DUBLIN_WEST,conditional,dublin-west)
	$(call experiment,DUBLIN_WEST,conditional-rest,dublin-west-rest)

fuzz: $(VENV)/.installed-fuzz
	$(BIN)/python -m fuzz --seconds $(or $(FUZZ_SECONDS),60) $(ONLY)

clean:
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
