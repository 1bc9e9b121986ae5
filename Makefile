# Needs Python 3.14 or later, make and a C compiler. Everything else goes into $(VENV).
VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.15 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
EXTRAS ?= plot,ray
BIN = $(VENV)/bin
CORPUS ?= build/docstrings.txt

.PHONY: build demo test lint fuzz clean
.DELETE_ON_ERROR:

build: $(VENV)/built

$(VENV)/ready: pyproject.toml
	@test -n "$(PYTHON)" || { echo "Python 3.14 or later was not found; pass PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --group build --group test
	touch $@

$(VENV)/built: $(VENV)/ready $(wildcard csrc/*)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pip install --quiet --no-build-isolation \
		--config-settings build-dir=$(VENV)/cmake --editable '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q glovetools
	touch $@

build/docstrings.txt: scripts/docstrings.py | $(VENV)/ready
	mkdir -p build
	$(BIN)/python $< > $@

demo: build $(filter build/docstrings.txt,$(CORPUS))
	@mkdir -p build
	$(BIN)/glove run "$(CORPUS)" --tokenize --lowercase --objective sgns -o build/demo.bin
	@$(BIN)/python scripts/demo_words.py build/demo.bin | $(BIN)/glove neighbors build/demo.bin --top 5

test: build
	$(BIN)/pytest

lint: build
	$(BIN)/pip install --quiet --group lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A build of its own, under AddressSanitizer and UBSan. Python's allocator would hide small overruns.
FUZZ_SECONDS ?= 90
fuzz:
	$(MAKE) build/fuzz/ready VENV=build/fuzz
	PATH="$(abspath build/fuzz/bin):$$PATH" build/fuzz/bin/pip install --quiet --no-build-isolation \
		--config-settings build-dir=build/fuzz/cmake --config-settings cmake.define.SANITIZE=ON \
		--config-settings install.strip=false --editable .
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		PYTHONMALLOC=malloc build/fuzz/bin/python scripts/fuzz.py --seconds $(FUZZ_SECONDS)

clean:
	rm -rf build $(VENV)
