# `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
SEED ?= 1
SEEDS ?= 1
PREACT ?= /usr/share/nodejs/preact

# Seeds that have found a fault.
PAST_FAILURES := 41 47 120 490 782 1504

VERSION := $(shell sed -n 's/.*COHORTD_VERSION "\(.*\)"/\1/p' include/cohortd/version.h)
PROGRAMS := cohortd kubectl-cohort
COMPLETION_HOOK := kubectl_complete-cohort
PACKAGES := libuv libcurl libcjson yaml-0.1 libcrypto libmicrohttpd gnutls zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat-security -Wvla
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# The analyzer's default of 225,000 nodes for each function would take most of CI's time.
ANALYZER_BUDGET ?= -Xclang -analyzer-config -Xclang max-nodes=40000

# The decoder fills every VEC through one struct type, hence no strict aliasing.
LANGUAGE = -std=c11 -D_GNU_SOURCE -fno-strict-aliasing -Iinclude \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR) -fstack-protector-strong $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lprotobuf-nanopb -lm
PURE_LIBS = $(shell pkg-config --libs libcjson yaml-0.1 libcrypto zlib) -lprotobuf-nanopb -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY_SOURCES := $(wildcard base/*.c api/*.c api/*/*.c engine/*/*.c kube/*.c kube/*/*.c controller/*/*.c)
PAGE := cli/ui/page
EMBEDDED := crds index.html icon.svg main.js main.css
PLUGIN_OBJECTS = $(call objects,$(wildcard cli/*/*.c)) $(EMBEDDED:%=$(BUILD)/embedded/%.o)
TEST_SUPPORT := $(wildcard tests/support/*.c)
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c tests/quota/*.c))
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
C_FILES = $(shell find api base cli controller engine hack include kube tests -name '*.[ch]')
SHELL_FILES = .ci/run hack/python $(shell find hack -name '*.sh')
DIST_FILES = $(wildcard .ci .clang-format .clang-tidy .dockerignore .gitignore *.md Dockerfile LICENSE Makefile \
	api base charts cli controller crds deploy docs engine examples hack include kube setup.cfg tests)

BINDIR = $(DESTDIR)$(PREFIX)/bin
DATADIR = $(DESTDIR)$(PREFIX)/share/cohortd

# Tests run a second build, under the sanitizers.
CHECKED := $(BUILD)/checked
MAKE_CHECKED = $(MAKE) --no-print-directory -j$(JOBS) BUILD=$(CHECKED) WERROR=-Werror CFLAGS='-O1 -g1 $(SANITIZERS)'

# Fuzzers need a third, by clang.
MAKE_FUZZING = $(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/fuzzing CC=clang \
	CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link $(SANITIZERS)'

.PHONY: all help install uninstall dist demo demo-multicluster up down screenshot bench soak test test-unit test-fuzz test-e2e \
	test-peer test-tools run-unit-tests fuzz run-fuzzers lint lint-build lint-page lint-scripts lint-c format generate \
	clean simulate test-simulation FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(addprefix $(BUILD)/,$(PROGRAMS) $(COMPLETION_HOOK)) ## Build the programs into build/

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9._-]+:.*## / { printf "%-22s %s\n", $$1, $$2 }' Makefile

# One sentence on what to install, instead of a page of compiler errors.
$(BUILD)/libraries-found:
	@missing=; \
	command -v $(firstword $(CC)) >/dev/null || missing=" $(firstword $(CC))"; \
	command -v pkg-config >/dev/null || missing="$$missing pkg-config"; \
	for name in $(PACKAGES); do pkg-config --exists $$name 2>/dev/null || missing="$$missing $$name"; done; \
	$(CC) $(CPPFLAGS) -E -include uthash.h - </dev/null >/dev/null 2>&1 || missing="$$missing uthash"; \
	$(CC) $(CPPFLAGS) -E -include csv.h - </dev/null >/dev/null 2>&1 || missing="$$missing libcsv"; \
	$(CC) $(CPPFLAGS) -E -include pb_decode.h - </dev/null >/dev/null 2>&1 || missing="$$missing nanopb"; \
	if [ -n "$$missing" ]; then \
		echo "Cannot find:$$missing." >&2; \
		echo "On Debian or Ubuntu, run hack/deps.sh build. Elsewhere, install their development packages." >&2; \
		exit 1; \
	fi
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/libcohortd.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/cohortd: $(call objects,$(wildcard controller/*.c)) $(BUILD)/libcohortd.a
	$(LINK) $^ $(LIBS) -o $@

# `kubectl cohort check` validates against the CRDs themselves.
$(BUILD)/embedded/crds: $(wildcard crds/*.yaml)
	@mkdir -p $(@D)
	for crd in $^; do echo ---; cat $$crd; done >$@

$(BUILD)/embedded/index.html $(BUILD)/embedded/icon.svg: $(BUILD)/embedded/%: $(PAGE)/%
	@mkdir -p $(@D)
	cp $< $@

# esbuild is a native program, so this needs no Node. It does not check types: `make lint` does.
$(BUILD)/embedded/main.js: $(wildcard $(PAGE)/*.ts* $(PAGE)/*/*.ts*) | $(BUILD)/bundler-found
	NODE_PATH=$(abspath $(PREACT)/..) esbuild $(PAGE)/main.tsx --bundle --minify --target=es2020 --log-level=warning \
		--banner:js='/*! Contains Preact, (c) Jason Miller, under the MIT License. */' --outfile=$@

$(BUILD)/embedded/main.css: $(wildcard $(PAGE)/style/*.css) | $(BUILD)/bundler-found
	esbuild $(PAGE)/style/main.css --bundle --minify --log-level=warning --outfile=$@

$(BUILD)/bundler-found:
	@command -v esbuild >/dev/null && test -f $(PREACT)/package.json || { \
		echo "The plugin's dashboard needs esbuild and Preact. On Debian or Ubuntu, run hack/deps.sh build." >&2; \
		echo "Elsewhere, put esbuild on PATH and set PREACT to the folder of that package." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

# A file becomes the array embedded_NAME.
$(BUILD)/embedded/%.c: $(BUILD)/embedded/%
	{ echo '#include <stddef.h>'; echo 'const unsigned char embedded_$(subst .,_,$*)[] = {'; \
	  od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
	  echo '};'; echo 'const size_t embedded_$(subst .,_,$*)_size = sizeof embedded_$(subst .,_,$*);'; } >$@

$(BUILD)/embedded/%.o: $(BUILD)/embedded/%.c | $(BUILD)/libraries-found
	$(COMPILE) -c $< -o $@

$(BUILD)/libplugin.a: $(PLUGIN_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/kubectl-cohort: $(call objects,$(wildcard cli/*.c)) $(BUILD)/libplugin.a $(BUILD)/libcohortd.a
	$(LINK) $^ $(LIBS) -o $@

# kubectl completes a plugin's words by running this name, which the plugin answers to.
$(BUILD)/$(COMPLETION_HOOK): | $(BUILD)/kubectl-cohort
	ln -sf kubectl-cohort $@

$(BUILD)/microbench: $(call objects,$(wildcard hack/microbench/*.c)) $(BUILD)/libcohortd.a
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/job-rules: $(call objects,hack/job_rules.c) $(BUILD)/libcohortd.a
	$(LINK) $^ $(PURE_LIBS) -o $@

# With no libuv and no libcurl, as is the simulator.
$(BUILD)/tests/unit/%: $(call objects,tests/unit/%.c $(TEST_SUPPORT)) $(BUILD)/libcohortd.a
	@mkdir -p $(@D)
	$(LINK) $^ $(PURE_LIBS) -lcmocka -o $@

$(BUILD)/simulate: $(call objects,$(wildcard tests/sim/*.c) tests/support/merge_patch.c) $(BUILD)/libcohortd.a
	$(LINK) $^ $(PURE_LIBS) -o $@

# Linked with all of engine/quota and engine/topology, and with no libuv, libcurl or cJSON, which keeps it pure.
$(BUILD)/tests/quota/%: $(call objects,tests/quota/%.c $(wildcard engine/quota/*.c engine/topology/*.c)) $(BUILD)/libcohortd.a
	@mkdir -p $(@D)
	$(LINK) $^ -lprotobuf-nanopb -lz -lm -lcmocka -o $@

$(BUILD)/tests/fuzz/%: $(call objects,tests/fuzz/%.c) $(BUILD)/libplugin.a $(BUILD)/libcohortd.a
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

install: all ## Install the programs and the CRDs under PREFIX, staged in DESTDIR
	install -d "$(BINDIR)" "$(DATADIR)/crds"
	install -m 755 $(addprefix $(BUILD)/,$(PROGRAMS)) "$(BINDIR)"
	ln -sf kubectl-cohort "$(BINDIR)/$(COMPLETION_HOOK)"
	install -m 644 crds/*.yaml "$(DATADIR)/crds"
	install -m 644 LICENSE "$(DATADIR)"

uninstall: ## Remove what `make install` put there
	$(RM) $(foreach program,$(PROGRAMS) $(COMPLETION_HOOK),"$(BINDIR)/$(program)")
	$(RM) -r "$(DATADIR)"

dist: ## Pack the source as build/cohortd-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/cohortd-$(VERSION).tar.gz --transform 's,^,cohortd-$(VERSION)/,S' --exclude __pycache__ \
		--exclude node_modules --sort name --owner 0 --group 0 --numeric-owner $(DIST_FILES)

demo up: ## Show cohortd on a throwaway cluster; `up` keeps one running
	@hack/deps.sh build cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/demo.py $@

demo-multicluster: ## Show a Job going to the worker cluster that has room
	@hack/deps.sh build cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/demo_multicluster.py

down: ## Stop the cluster that `make up` started
	@hack/python hack/demo.py down

screenshot: ## Take the README's picture of the dashboard; SCREENSHOT_ARGS='--all DIR' takes every page
	@hack/deps.sh build cluster browser
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/screenshot.py $(SCREENSHOT_ARGS)

bench: ## Measure speed and memory; PEER and PEER_CRDS add another controller
	@hack/deps.sh build cluster browser bench
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(BUILD)/microbench
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/bench.py $(BENCH_ARGS)

soak: ## Check that memory stays flat under 200,000 pod events
	@hack/deps.sh build cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/soak.py $(SOAK_ARGS)

simulate: ## Run the simulator on SEEDS seeds from SEED; SIMULATE_ARGS=--verbose shows all
	@hack/deps.sh build
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BUILD)/simulate
	@$(BUILD)/simulate --seed $(SEED) --seeds $(SEEDS) $(SIMULATE_ARGS)

test: test-unit test-simulation test-fuzz test-e2e ## Run the tests, under ASan and UBSan

test-unit: ## Run the C tests
	@hack/deps.sh build test
	@$(MAKE_CHECKED) -s --output-sync run-unit-tests

test-simulation: ## Run the simulator on a few seeds, twice, and compare the digests
	@hack/deps.sh build
	@$(MAKE_CHECKED) -s $(CHECKED)/simulate
	printf '%s\n' $(PAST_FAILURES) $$(seq 40) | xargs -P$(JOBS) -n1 $(CHECKED)/simulate --seed
	test "$$($(CHECKED)/simulate --seeds 5)" = "$$($(CHECKED)/simulate --seeds 5)"

run-unit-tests: $(addsuffix .run,$(UNIT_TESTS))

$(BUILD)/tests/%.run: $(BUILD)/tests/%
	@$<

test-fuzz: ## Run each fuzzer briefly, from the seeds alone
	@hack/deps.sh build fuzz
	@$(RM) -r $(BUILD)/fuzzing/brief
	@$(MAKE_FUZZING) -s run-fuzzers CORPUS=brief FUZZ_LIMIT='-seed=1 -runs=20000 -max_total_time=4'

fuzz: ## Run each fuzzer, or those in FUZZERS, for FUZZ_SECONDS
	@hack/deps.sh build fuzz
	@$(MAKE_FUZZING) -s run-fuzzers CORPUS=corpus FUZZ_LIMIT=-max_total_time=$(FUZZ_SECONDS)

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

# What a fuzzer finds goes into its first folder, so the seeds stay as they are.
run-fuzzer-%: $(BUILD)/tests/fuzz/%
	@mkdir -p $(BUILD)/$(CORPUS)/$*
	@$< $(FUZZ_LIMIT) -timeout=30 -dict=tests/fuzz/words.dict -artifact_prefix=$(BUILD)/$*- \
		$(BUILD)/$(CORPUS)/$* tests/fuzz/seeds/$* >$(BUILD)/$*.log 2>&1 || { tail -n 80 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

test-e2e: ## Run the end-to-end tests; PYTEST_ARGS picks some
	@hack/deps.sh build test browser cluster bench
	@$(MAKE_CHECKED) -s all $(CHECKED)/microbench
	COHORTD=$(abspath $(CHECKED)/cohortd) hack/python -m pytest -n 4 $(or $(PYTEST_ARGS),-m 'not tools' tests/e2e)

test-tools: ## Run the long tests of the benchmarks, the migration scripts and the tarball
	@$(MAKE) --no-print-directory test-e2e PYTEST_ARGS='-m tools tests/e2e'

test-peer: ## Run the tests beside a real Kueue, given as PEER and PEER_CRDS
	@hack/deps.sh build test cluster
	@$(MAKE_CHECKED) -s all
	COHORTD=$(abspath $(CHECKED)/cohortd) hack/python -m pytest $(or $(PYTEST_ARGS),tests/peer)

lint: ## Check format, static analysis and generated files
	@hack/deps.sh build test browser lint cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) --output-sync BUILD=$(BUILD)/strict WERROR=-Werror CFLAGS=-O2 \
		lint-build lint-page lint-scripts lint-c

lint-build: all $(BUILD)/job-rules
	hack/python hack/check_layers.py $(BUILD)
	$(BUILD)/job-rules | diff charts/cohortd/job-rules.yaml -

# After the build, which would otherwise see node_modules half made.
lint-page: all
	cd $(PAGE) && npm ci --no-audit --no-fund --loglevel=error && npx biome ci --error-on-warnings . && npx tsc

lint-scripts:
	shellcheck $(SHELL_FILES)
	hack/python -m flake8 hack tests
	hack/python -m mypy hack
	hack/python hack/gen_crds.py --check
	hack/python hack/gen_deploy.py --check

lint-c: $(addsuffix .tidy,$(filter %.c,$(C_FILES)))
	clang-format --dry-run -Werror $(C_FILES)

%.c.tidy: %.c
	clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics $(ANALYZER_BUDGET)

format: ## Format the C code
	@clang-format -i $(C_FILES)

generate: $(BUILD)/job-rules ## Rewrite the generated files
	@hack/deps.sh cluster
	$(BUILD)/job-rules >charts/cohortd/job-rules.yaml
	hack/python hack/gen_crds.py
	hack/python hack/gen_deploy.py

compile_commands.json: FORCE ## Tell an editor how each C file is compiled
	@for file in $(filter %.c,$(C_FILES)); do \
		printf '{"directory": "%s", "file": "%s", "command": "%s -c %s"},\n' \
			'$(CURDIR)' $$file '$(CC) $(LANGUAGE) $(WARNINGS)' $$file; \
	done | sed '1s/^/[/; $$s/,$$/]/' >$@

clean: ## Remove build/
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
