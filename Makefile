PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
FLOORS ?= build/floors

.PHONY: install demo test floors lint notebooks docs benchmarks lock

install: $(READY)

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: $(READY)
	$(BIN)/postmortem demo

# A worker more than there are cores, since many tests wait for a server or a browser.
# Tests start the package hundreds of times, and Python may be set never to keep what it compiles.
test: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest -n 3

# The oldest releases that pyproject.toml allows, under tests that between them reach each one.
floors: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip install --quiet --python $(FLOORS) --resolution lowest-direct --only-binary :all: \
		--requirements pyproject.toml --extra dask
	$(BIN)/uv pip install --quiet --python $(FLOORS) --editable . hatchling hypothesis playwright pytest-xdist
	$(FLOORS)/bin/python -m pytest -n 2 tests/test_analysis.py tests/test_cluster.py tests/test_lab.py \
		tests/test_packaging.py notebooks/slow-script.ipynb \
		$(patsubst %,tests/readers/test_%.py,contract logs requests structured)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Store the workbooks' results anew, after a change that was meant to alter them.
notebooks: $(READY)
	$(BIN)/python tools/store_results.py notebooks/*.ipynb

# Write the manual's lists anew, after a change to a table, a format, a rule or a signature.
docs: $(READY)
	$(BIN)/python tools/write_lists.py

benchmarks: $(READY)
	$(BIN)/python -m pip install --quiet drain3
	$(BIN)/python -m compileall -q src
	PATH="$(abspath $(BIN)):$$PATH" python -m benchmarks $(ONLY)

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dask --group dev pyproject.toml -o requirements.lock
