PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: install demo test lint notebooks benchmarks lock

install: $(READY)

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: $(READY)
	$(BIN)/postmortem demo

test: $(READY)
	$(BIN)/python -m pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Store the workbooks' results anew, after a change that was meant to alter them.
notebooks: $(READY)
	$(BIN)/python tools/store_results.py notebooks/*.ipynb

benchmarks: $(READY)
	$(BIN)/python -m pip install --quiet drain3 py-spy
	PATH="$(abspath $(BIN)):$$PATH" python -m benchmarks $(ONLY)

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dask --group dev pyproject.toml -o requirements.lock
