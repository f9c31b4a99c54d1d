#!/usr/bin/env bash
# Loads the plugin into clang by hand, and reads the log. CC names another clang.
set -euo pipefail
clang=${CC:-clang}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export PASSTAT_DIR=$work/logs

"$clang" -O2 -fpass-plugin="$(passtat plugin --cc "$clang")" -c "$(dirname "$0")/hello.c" -o "$work/hello.o"
passtat report
passtat histogram
