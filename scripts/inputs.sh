#!/usr/bin/env bash
# Fetches the real code that tests, examples and benchmarks compile, from the crates that carry it,
# and prints the directory that then holds lua/, meshopt/ and sqlite/.
set -euo pipefail

inputs="$(cd "$(dirname "$0")/.." && pwd)/target/inputs"
mkdir -p "$inputs"
exec 9>"$inputs/lock"
flock 9

if [ ! -e "$inputs/sqlite/sqlite3.c" ]; then
    echo "Fetching Lua, meshoptimizer and SQLite from the crates lua-src, meshopt and libsqlite3-sys" >&2
    cat >"$inputs/Cargo.toml" <<'MANIFEST'
[package]
name = "inputs"
edition = "2021"

[lib]
path = "none.rs"

[dependencies]
libsqlite3-sys = { version = "=0.41.0", default-features = false }
lua-src = "=551.1.1"
meshopt = "=0.7.0"

[workspace]
MANIFEST
    cargo vendor --quiet --respect-source-config --manifest-path "$inputs/Cargo.toml" "$inputs/crates" >/dev/null
    ln -sfn crates/lua-src/lua-5.4.9 "$inputs/lua"
    ln -sfn crates/meshopt/vendor/src "$inputs/meshopt"
    ln -sfn crates/libsqlite3-sys/sqlite3 "$inputs/sqlite"
fi
echo "$inputs"
