# Short names for the scripts in scripts/. CMake describes the build itself; see docs/building.md.

BUILD ?= build
VENV ?= .venv
PREFIX ?= /usr/local
DIST ?= dist/tolka
FUZZ_SECONDS ?= 60
COMPAT ?= build-compat
export APT CMAKE_FLAGS COMPAT JOBS PYTHON

PYTEST = TOLKA_BIN="$$(realpath "$(BUILD)/bin/tolka")" "$(VENV)/bin/python" -m pytest
WITH_PYTHON = -DTOLKA_PYTHON=ON -DPython_EXECUTABLE="$$(realpath "$(VENV)")/bin/python"
WITH_TESTS = -DTOLKA_TESTS=ON $(WITH_PYTHON)
LINT = "$(VENV)/bin/python" scripts/lint.py --build "$(BUILD)"

.NOTPARALLEL:
.PHONY: all demo test test-peers test-sanitizers test-package test-tiers fuzz compat compat-kernels compat-compilers \
        compat-systems bench bench-distilling bench-pipeline bench-prompts bench-python bench-scaling bench-serving bench-speech bench-training soak install \
        dist wheel test-wheel format lint lint-changed clean help tools peers everything

all: ## Install what is missing, and build the program and the library
	@scripts/install-packages.sh build
	@scripts/build.sh "$(BUILD)" tolka_cli tolka

demo: all ## Download a model and translate a few lines
	@scripts/demo.sh "$(BUILD)/bin/tolka"

test: tools ## Run the C++ tests and the quick Python tests
	@scripts/install-packages.sh browser mpi
	@scripts/build.sh "$(BUILD)" all $(WITH_TESTS)
	cd "$(BUILD)" && ctest --output-on-failure
	$(PYTEST) -m "not peer" $(ARGS)

test-peers: peers ## Compare with transformers, PyTorch and other peers (slow)
	@scripts/install-packages.sh build test
	@scripts/install-bergamot.sh "$(VENV)/bergamot"
	@scripts/build.sh "$(BUILD)" all $(WITH_TESTS)
	$(PYTEST) -m peer $(ARGS)

test-sanitizers: tools ## Run the tests under the address, undefined-behaviour and thread sanitizers
	@scripts/test-sanitizers.sh "$(BUILD)" "$(VENV)"

test-package: dist ## Check the CMake package and the relocatable folder
	@scripts/test-package.sh "$(BUILD)" "$(DIST)"

test-tiers: tools peers ## Run the GPU tests in every kernel tier, with cuBLASLt and without; ARGS such as volta pick a few
	@scripts/build.sh "$(BUILD)" all $(WITH_TESTS)
	@scripts/test-tiers.sh "$(BUILD)" "$(VENV)" $(ARGS)

fuzz: ## Fuzz each reader for FUZZ_SECONDS under sanitizers; ARGS such as sound pick a few
	@scripts/install-packages.sh build fuzz python
	@CXX=clang++ CC=clang scripts/build.sh "$(BUILD)-fuzz" fuzz_targets -DTOLKA_FUZZ=ON
	@"$${PYTHON:-python3}" scripts/fuzz.py --build "$(BUILD)-fuzz" --seconds $(FUZZ_SECONDS) $(ARGS)

compat: compat-kernels compat-compilers compat-systems ## All three of the following (hours)

compat-kernels: ## Compile every kernel with many releases of NVRTC; ARGS such as 10.1:61 pick a few
	@scripts/install-packages.sh build test
	@scripts/build.sh "$(BUILD)" compile_kernels -DTOLKA_TESTS=ON
	@scripts/compat-kernels.sh "$(BUILD)" $(ARGS)

compat-compilers: ## Build and test with many host compilers, and for Arm
	@scripts/compat-compilers.sh $(ARGS)

compat-systems: ## Build and test in minimal Debian roots
	@scripts/compat-systems.sh $(ARGS)

bench: peers ## Measure speed beside the peers; ARGS go to bench/run.py
	@scripts/install-packages.sh build bench
	@scripts/build.sh "$(BUILD)" all $(WITH_PYTHON) -DTOLKA_BENCHMARKS=ON
	"$(VENV)/bin/python" bench/run.py --build "$(BUILD)" $(ARGS)

bench-python: everything ## Measure the Python package beside the command; ARGS go to bench/python_speed.py
	"$(VENV)/bin/python" bench/python_speed.py --build "$(BUILD)" $(ARGS)

bench-pipeline: all tools ## Measure what the default translation costs beside --raw; ARGS go to bench/pipeline.py
	"$(VENV)/bin/python" bench/pipeline.py --build "$(BUILD)" $(ARGS)

bench-speech: all peers ## Measure transcription beside faster-whisper; ARGS go to bench/speech.py
	@scripts/install-packages.sh speech
	"$(VENV)/bin/python" bench/speech.py --build "$(BUILD)" $(ARGS)

bench-serving: all tools ## Measure the server's speed and latency; ARGS go to bench/serving.py
	"$(VENV)/bin/python" bench/serving.py --build "$(BUILD)" $(ARGS)

bench-prompts: all tools ## Measure chunked prefill and prefix caching; ARGS go to bench/long_prompts.py
	"$(VENV)/bin/python" bench/long_prompts.py --build "$(BUILD)" $(ARGS)

bench-scaling: everything ## Measure time and memory at ten times the usual load; ARGS go to bench/scaling.py
	"$(VENV)/bin/python" bench/scaling.py --build "$(BUILD)" $(ARGS)

soak: all tools ## Set good and bad clients on a server for ten minutes; ARGS go to bench/soak.py
	"$(VENV)/bin/python" bench/soak.py --build "$(BUILD)" $(ARGS)

bench-training: all peers ## Measure training on a CPU beside the peers; ARGS go to bench/training.py
	"$(VENV)/bin/python" bench/training.py --build "$(BUILD)" $(ARGS)

bench-distilling: all tools ## Distill Multi30k, and measure teacher and student; ARGS go to bench/distilling.py
	"$(VENV)/bin/python" bench/distilling.py --build "$(BUILD)" $(ARGS)

install: all ## Install the program, library, headers and CMake package under PREFIX
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

dist: all ## Make a folder, dist/tolka, that runs wherever it is copied
	@scripts/install-packages.sh dist
	@scripts/make-dist.sh "$(BUILD)" "$(DIST)"

wheel: ## Make a Python wheel in dist/ that holds the libraries it needs
	@scripts/install-packages.sh build python dist
	@scripts/install-python-tools.sh "$(VENV)" requirements-wheel.txt
	@scripts/make-wheel.sh "$(BUILD)-wheel" "$(VENV)" "$(dir $(DIST))"

test-wheel: wheel ## Install the wheel, and then the last commit, into new environments
	@scripts/test-wheel.sh "$(VENV)" "$(dir $(DIST))"

format: tools ## Format the C++, CUDA and Python files
	@scripts/install-packages.sh lint
	@$(LINT) --format

lint: everything ## Check every file
	@$(LINT)

lint-changed: everything ## Check the files that changed
	@$(LINT) --changed

clean: ## Remove what was built
	@scripts/clean.sh "$(BUILD)" "$(DIST)"

help: ## Print this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

tools:
	@scripts/install-packages.sh build test python
	@scripts/install-python-tools.sh "$(VENV)" requirements.txt

peers:
	@scripts/install-packages.sh python
	@scripts/install-python-tools.sh "$(VENV)" requirements-peers.txt

# clang-tidy needs each source's compile command, and the files that the build generates.
everything: tools
	@scripts/install-packages.sh lint bench
	@scripts/build.sh "$(BUILD)" all fuzz_targets $(WITH_TESTS) -DTOLKA_BENCHMARKS=ON
