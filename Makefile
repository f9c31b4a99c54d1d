# Each target installs what it needs, and says so.

PASSTAT := $(CURDIR)/target/release/passtat
TOOLS := target/tools/bin

.PHONY: demo dist test lint bench bench-breakdown bench-scale

demo:
	@scripts/setup.sh demo
	LLVM_CONFIG=llvm-config-22 cargo build --release
	@scripts/inputs.sh >/dev/null
	rm -rf target/demo && mkdir -p target/demo
	cd target/demo && $(PASSTAT) run --quiet -- clang-22 -O2 -c ../inputs/lua/*.c
	@$(PASSTAT) report target/demo/passtat-out
	@echo
	@$(PASSTAT) histogram target/demo/passtat-out --top 12

dist:
	@scripts/setup.sh dist
	LLVM_CONFIG=llvm-config-22 cargo build --release
	[ -d /usr/lib/llvm-23 ] || scripts/llvm-headers.sh 23 target/llvm-23 || echo "there will be no plugin for LLVM 23" >&2
	scripts/dist.sh $(PASSTAT) target/dist

test:
	@scripts/setup.sh test
	cargo test

# On any LLVM that has clang, opt and FileCheck, as in: make llvm-tests LLVM_CONFIG=llvm-config-16
.PHONY: llvm-tests
llvm-tests:
	@test -n "$(LLVM_CONFIG)" || { echo "name an LLVM, as in: make llvm-tests LLVM_CONFIG=llvm-config-16" >&2; exit 2; }
	TESTED_LLVM_CONFIG="$(LLVM_CONFIG)" cargo test --no-default-features --features cli --test llvm

lint:
	@scripts/setup.sh lint
	cargo fmt --check
	cargo clippy --all-targets -- -D warnings
	node_modules/.bin/biome ci --error-on-warnings
	shellcheck .ci/run examples/*.sh scripts/*.sh
	$(TOOLS)/ruff format --no-cache --check benches examples
	$(TOOLS)/ruff check --no-cache benches examples
	$(TOOLS)/mypy --strict --cache-dir target/mypy benches examples/sql

# ARGS goes to the script, as in: make bench ARGS='--inputs lua --rounds 8'
# BENCH_COMMAND names a passtat to measure, in place of a release build.
bench: SCRIPT := overhead
bench-breakdown: SCRIPT := breakdown
bench-scale: SCRIPT := scale
bench bench-breakdown bench-scale:
	@scripts/setup.sh bench
	$(if $(BENCH_COMMAND),,LLVM_CONFIG=llvm-config-22 cargo build --release)
	@scripts/inputs.sh >/dev/null
	python3 -B benches/$(SCRIPT).py $(ARGS)
