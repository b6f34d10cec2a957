PYTHON ?= python$(shell cat .python-version)
# The folder of real data sets that the benchmarks read; docs/performance.md lists them.
DATA ?= data
BIN := .venv/bin

.PHONY: demo test test-lowest lint docs bench bench-convert bench-twins bench-tiles clean

demo: .venv/.runtime
	$(BIN)/python scripts/draw_demo.py build/demo/in
	$(BIN)/augcli run sample_configs/basic.yaml build/demo/in build/demo/out --overwrite
	$(BIN)/augcli preview sample_configs/basic.yaml build/demo/in -o build/demo/sheet.png

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadgroup

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/.ready
	.venv-lowest/bin/pytest -q -n auto --dist loadgroup

# Runs the oracle on new cases until it finds a fault, or for this many minutes.
MINUTES ?= 20
.PHONY: soak
soak: .venv/.dev
	ORACLE_MINUTES=$(MINUTES) $(BIN)/pytest -q -s tests/oracle -k soak

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.runtime
	$(BIN)/python scripts/make_docs.py

bench: .venv/.runtime .venv-peer/.ready
	$(BIN)/python benchmarks/workloads.py $(DATA) $(WORKLOADS)

bench-convert: .venv/.runtime .venv-datumaro/.ready
	$(BIN)/python benchmarks/convert.py $(DATA)

bench-twins: .venv/.runtime .venv-peer/.ready
	$(BIN)/python benchmarks/twins.py $(DATA)

bench-tiles: .venv/.runtime .venv-sahi/.ready
	$(BIN)/python benchmarks/tiles.py $(DATA)

clean:
	rm -rf .venv .venv-lowest .venv-peer .venv-datumaro .venv-sahi build dist

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv-lowest/.ready: .venv/.dev
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile -q pyproject.toml --extra heic --extra cluster --extra s3 --python .venv-lowest \
		--resolution lowest-direct --no-deps -o .venv-lowest/pins.txt
	$(BIN)/uv pip install -q --python .venv-lowest -c .venv-lowest/pins.txt -e '.[dev]'
	touch $@

# Without PyTorch, which Albumentations would import at a cost that flatters augcli.
.venv-peer/.ready:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install -q albumentations==2.0.8 cleanvision==0.3.7 -e .
	touch $@

.venv-datumaro/.ready:
	$(PYTHON) -m venv .venv-datumaro
	.venv-datumaro/bin/pip install -q datumaro==1.13.12
	touch $@

.venv-sahi/.ready:
	$(PYTHON) -m venv .venv-sahi
	.venv-sahi/bin/pip install -q sahi==0.12.8
	touch $@
