#!/usr/bin/env bash
# Installs what one of the Makefile's targets needs and the machine lacks: setup.sh demo|dist|test|lint|bench
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"

packages=(g++ clang-22 libclang-22-dev llvm-22-dev)
tools=()
needs_node=
case $1 in
demo | dist) ;;
bench) packages+=(googletest lld-22 python3 strace time valgrind) ;;
test)
    for version in 14 19 22; do
        packages+=("clang-$version" "libclang-$version-dev" "lld-$version" "llvm-$version"{,-dev,-tools})
    done
    packages+=(ccache chromium cmake firefox-esr flang-22 git meson ninja-build python3-venv sccache)
    # Programs that a preloaded library could disturb.
    packages+=(fakeroot libc6-arm64-cross libc6-i386 libclang-rt-22-dev musl-tools qemu-user valgrind)
    tools=(duckdb==2.0.1)
    needs_node=1
    ;;
lint)
    packages+=(python3-venv shellcheck)
    tools=(duckdb==2.0.1 mypy==2.5.0 ruff==0.17.8)
    needs_node=1
    ;;
*) echo "usage: $0 demo|dist|test|lint|bench" >&2 && exit 2 ;;
esac

if [ -n "$needs_node" ] && ! command -v npm >/dev/null; then
    packages+=(nodejs npm)
fi

if command -v apt-get >/dev/null; then
    missing=()
    for package in $(printf '%s\n' "${packages[@]}" | sort -u); do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        echo "Installing with apt: ${missing[*]}" >&2
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
else
    echo "There is no apt here. Install this system's equivalents of: ${packages[*]}" >&2
    command -v clang-22 >/dev/null
fi

if [ ${#tools[@]} -gt 0 ]; then
    pip=("$root/target/tools/bin/python" -m pip --disable-pip-version-check)
    [ -x "${pip[0]}" ] || python3 -m venv "$root/target/tools"
    installed=$("${pip[@]}" freeze)
    for tool in "${tools[@]}"; do
        grep -qxF "$tool" <<<"$installed" && continue
        echo "Installing with pip, into target/tools: $tool" >&2
        "${pip[@]}" install --quiet "$tool"
    done
fi

if [ -n "$needs_node" ] && [ ! "$root/node_modules/.package-lock.json" -nt "$root/package-lock.json" ]; then
    echo "Installing with npm, into node_modules: the tools of package.json" >&2
    npm ci --prefix "$root" --silent --ignore-scripts
fi
