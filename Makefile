PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: docs demo test test-oldest lint bench reproduce fuzz clean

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

docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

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
# The same, on a file that prepare.py derives from the data.
derived = $(if $($1),$(BIN)/python configs/experiments/prepare.py $4 "$($1)" | $(BIN)/rankkern evaluate - \
	--config configs/experiments/$2.toml --report build/$3.html $(ARGS),@echo "Skipped $3: set $1 to its data file.")
reproduce: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/python -m benchmarks.calibration $(or $(SETS),400)
	$(if $(SUSHI),$(BIN)/python -m benchmarks.segments "$(SUSHI)")
	$(call experiment,EUROBAROMETER,eurobarometer,eurobarometer)
	$(call experiment,COLON,colon,colon)
	$(call experiment,SUSHI,conditional,sushi)
	$(call experiment,SUSHI,conditional-rest,sushi-rest)
	$(call experiment,DUBLIN_WEST,conditional,dublin-west)
	$(call experiment,DUBLIN_WEST,conditional-rest,dublin-west-rest)
	$(call experiment,SUSHI,rank-3+2,rank-sushi-3+2)
	$(call experiment,SUSHI,rank-rest,rank-sushi)
	$(call experiment,SUSHI_100,rank-rest,rank-sushi-100)
	$(call derived,DUBLIN_WEST,rank-rest,rank-dublin-west,complete)
	$(call derived,DUBLIN_NORTH,rank-rest,rank-dublin-north,complete)
	$(call derived,SUSHI,rank-rest,rank-random,random)
	$(call derived,SHUFFLED,rank-columns,rank-shuffled,shuffled)
	$(if $(LABEL_RANKING),for file in "$(LABEL_RANKING)"/*.csv; do $(BIN)/rankkern evaluate "$$file" \
		--config configs/experiments/rank-columns.toml --report "build/rank-$$(basename "$$file" .csv).html" \
		$(ARGS) || exit; done,@echo "Skipped label ranking: set LABEL_RANKING to its folder.")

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
