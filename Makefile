# `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

PACKAGES := libuv libcurl libcjson yaml-0.1 libcrypto libmicrohttpd
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat-security -Wvla
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# The decoder fills every VEC through one struct type, hence no strict aliasing.
LANGUAGE = -std=c11 -D_GNU_SOURCE -fno-strict-aliasing -Iinclude \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR) -fstack-protector-strong $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY_SOURCES := $(wildcard api/*.c controller/*/*.c)
TEST_SUPPORT := $(wildcard tests/support/*.c)
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c tests/quota/*.c))
C_FILES := $(shell find api controller include tests $(wildcard cli) -name '*.[ch]')
SHELL_FILES := .ci/run hack/python $(shell find hack -name '*.sh')

# Tests run a second build, under the sanitizers.
CHECKED := $(BUILD)/checked
MAKE_CHECKED = $(MAKE) --no-print-directory -j$(JOBS) BUILD=$(CHECKED) WERROR=-Werror CFLAGS='-O1 -g $(SANITIZERS)'

.PHONY: all help demo up down bench test test-unit test-e2e unit-tests run-unit-tests lint format generate clean
.SECONDARY:

all: $(BUILD)/cohortd ## Build the programs into build/

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' Makefile

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/libcohortd.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/cohortd: $(call objects,$(wildcard controller/*.c)) $(BUILD)/libcohortd.a
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/unit/%: $(call objects,tests/unit/%.c $(TEST_SUPPORT)) $(BUILD)/libcohortd.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -lcmocka -o $@

# Linked with all of controller/quota and with no libuv, libcurl or cJSON, which keeps it pure.
$(BUILD)/tests/quota/%: $(call objects,tests/quota/%.c $(wildcard controller/quota/*.c)) $(BUILD)/libcohortd.a
	@mkdir -p $(@D)
	$(LINK) $^ -lm -lcmocka -o $@

demo up: ## Show cohortd on a throwaway cluster; `up` keeps one running
	@hack/deps.sh build cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/demo.py $@

down: ## Stop the cluster that `make up` started
	@hack/python hack/demo.py down

bench: ## Measure speed and memory against a real control plane
	@hack/deps.sh build cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@COHORTD=$(abspath $(BUILD)/cohortd) hack/python hack/bench.py $(BENCH_ARGS)

test: test-unit test-e2e ## Run all tests, under ASan and UBSan

test-unit: ## Run the C tests
	@hack/deps.sh build test
	@$(MAKE_CHECKED) -s run-unit-tests

run-unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-e2e: ## Run the end-to-end tests; PYTEST_ARGS picks some
	@hack/deps.sh build test cluster
	@$(MAKE_CHECKED) -s all
	COHORTD=$(abspath $(CHECKED)/cohortd) hack/python -m pytest -n 3 $(or $(PYTEST_ARGS),tests/e2e)

lint: ## Check format, static analysis and generated files
	@hack/deps.sh build test lint cluster
	@$(MAKE) --no-print-directory -s -j$(JOBS) BUILD=$(BUILD)/strict WERROR=-Werror all
	@echo clang-format; clang-format --dry-run -Werror $(C_FILES)
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P$(JOBS) -I{} clang-tidy --quiet {} -- $(LANGUAGE) -fno-caret-diagnostics
	shellcheck $(SHELL_FILES)
	hack/python -m flake8 hack tests
	hack/python -m mypy hack
	hack/python hack/gen_crds.py --check
	hack/python hack/gen_deploy.py --check

format: ## Format the C code
	@clang-format -i $(C_FILES)

generate: ## Rewrite the generated files
	@hack/deps.sh cluster
	hack/python hack/gen_crds.py
	hack/python hack/gen_deploy.py

clean: ## Remove build/
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
