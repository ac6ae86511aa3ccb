PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# Two workers with one thread each are faster than one with two, and far faster than two with two.
PYTEST := OMP_NUM_THREADS=1 PYTHONPATH="$(CURDIR)/tests/startup" $(BIN)/pytest -q -n 2
NPM := $(shell command -v npm;)
# The checks start Python about a hundred times, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
MAKEFLAGS += --no-print-directory
# By default glibc gives each large tensor's memory back at once, and the next must fault it in again.
book quick test: export GLIBC_TUNABLES := glibc.malloc.mmap_threshold=0x40000000:glibc.malloc.trim_threshold=0x80000000:glibc.malloc.top_pad=0x4000000:glibc.malloc.hugetlb=1

.PHONY: book lint unit test test-python test-wheel quick lab homework bench bench-explorers bench-language bench-recipe bench-tables bench-verdicts clean lock lint-js

book: $(READY)  ## build the site
	$(BIN)/jupyter-book build . --all --warningiserror --nitpick --keep-going
	@echo "Open file://$(CURDIR)/_build/html/index.html in a browser."

lint: $(READY)  ## ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lint-js:  ## needs npm
	npm ci --silent
	npx prettier --log-level warn --check "**/*.{js,mjs,ts}"
	npx eslint
	npx tsc

unit: $(READY)  ## unit tests and doctests
	$(PYTEST) --dist worksteal --ignore=tests/book --ignore=tests/slow --ignore=tests/wheel

quick: $(READY)  ## the checkers use one core, so the tests run beside them
	@$(MAKE) -j2 lint unit

test: export GMICL_SKIPPED := $(CURDIR)/.venv/skipped.txt
test: $(READY)  ## everything but the wheel
	@$(if $(NPM),:,echo "the scripts' linters (add them with: apt install npm, or brew install node)") > "$$GMICL_SKIPPED"
	@$(MAKE) -j2 test-python book lint $(if $(NPM),lint-js)
	$(PYTEST) --dist worksteal tests/book
	@$(BIN)/python tests/skipped.py

test-python: $(READY)  ## it runs beside the build and the checkers, which leave a core idle at times
	$(PYTEST) --dist loadfile --no-loadscope-reorder --nbval-lax --nbval-current-env \
		--ignore=tests/book --ignore=tests/wheel book/*.ipynb tests gmicl README.md

test-wheel: $(READY)  ## install the wheel in a new environment, and use it there
	$(BIN)/pytest -q tests/wheel

homework: $(READY)  ## make the student's copy from the solution
	$(BIN)/python homework/generate.py

lab: $(READY)  ## open the chapters in JupyterLab
	$(BIN)/jupyter-lab book/index.ipynb --ServerApp.root_dir=.

bench: $(READY)  ## measure the package's speed
	$(BIN)/python benchmarks/speed.py

bench-explorers: book  ## measure the time from slider to figure
	$(BIN)/python benchmarks/explorers.py
	$(BIN)/python benchmarks/any_setting.py

bench-language: $(READY)  ## measure how fast a language model reads prompts
	$(BIN)/python benchmarks/language.py

bench-recipe: $(READY)  ## race the default recipes against the textbook ones
	$(BIN)/python benchmarks/one_layer.py
	$(BIN)/python benchmarks/recipe.py

bench-tables: $(READY)  ## race the shipped models as classifiers of tables
	$(BIN)/python benchmarks/tables.py

bench-verdicts: $(READY)  ## run the scorecard over 20 seeds
	$(BIN)/python benchmarks/verdicts.py

clean:
	rm -rf _build

lock: $(READY)  ## renew constraints.txt, and check it for every Python and system
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate \
		--no-emit-package gmicl --custom-compile-command "make lock" constraints.in -o constraints.txt
	$(BIN)/python install.py --check-lock

$(READY): requirements.txt constraints.txt pyproject.toml
	@$(PYTHON) install.py $(if $(UNLOCKED),--unlocked)
	@: > $@
