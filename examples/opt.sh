#!/usr/bin/env bash
# Follows the IR through a pipeline of opt, with a snapshot after each pass. CC and OPT name other tools.
set -euo pipefail
clang=${CC:-clang}
opt=${OPT:-opt}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export PASSTAT_DIR=$work/logs

"$clang" -O2 -Xclang -disable-llvm-passes -c -emit-llvm "$(dirname "$0")/hello.c" -o "$work/hello.bc"
"$opt" -load-pass-plugin="$(passtat plugin --cc "$opt")" -disable-output "$work/hello.bc" \
    -passes='function(sroa),passtat-snapshot<after-sroa>,cgscc(inline),passtat-snapshot<after-inline>'
passtat histogram --opcode load
passtat histogram --snapshots
