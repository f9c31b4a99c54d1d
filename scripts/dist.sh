#!/usr/bin/env bash
# Packs a built command, with a plugin for every LLVM whose headers are installed: dist.sh PASSTAT DIRECTORY
# LLVM_CONFIGS, if set, lists the llvm-config of each LLVM to take instead.
set -euo pipefail
shopt -s nullglob
root="$(cd "$(dirname "$0")/.." && pwd)"
passtat=$1 out=$2

version=$("$passtat" --version | cut -d' ' -f2)
name="passtat-$version-$(uname -m)-linux"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

if [ -n "${LLVM_CONFIGS:-}" ]; then
    read -ra configs <<<"$LLVM_CONFIGS"
else
    mapfile -t configs < <(
        {
            printf '%s\n' {/usr/lib,"$root"/target}/llvm-*/bin/llvm-config
            compgen -c llvm-config | while read -r config; do command -v "$config"; done
            command -v "${LLVM_CONFIG:-llvm-config}" || true
        } | grep . | xargs -d '\n' realpath | sort -uV
    )
fi
"$passtat" package "$work/$name" "${configs[@]}"
plugins=("$work/$name"/lib/passtat/*/*.so)
[ ${#plugins[@]} -gt 0 ] || { echo "$0: found no LLVM's headers: install llvm-22-dev" >&2 && exit 1; }
strip --strip-unneeded "$work/$name/bin/passtat" "${plugins[@]}"
gzip -9n "$work/$name"/share/man/man1/*.1
mkdir -p "$work/$name/share/doc/passtat" "$out"
cp -r "$root"/{README.md,ARCHITECTURE.md,LICENSE*,docs,examples} "$work/$name/share/doc/passtat"

rm -f "$out"/passtat-*.tar.gz "$out"/passtat_*.deb
tar -C "$work" --sort=name --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"

if ! command -v dpkg-deb >/dev/null; then
    echo "$0: there is no dpkg-deb here, so there is no Debian package" >&2
    exit
fi
mkdir -p "$work/deb/DEBIAN"
mv "$work/$name" "$work/deb/usr"
# The releases that it was built with are the oldest that are sure to run it.
installed() { dpkg-query -W -f '${source:Upstream-Version}' "$1:$(dpkg --print-architecture)" | cut -d. -f1-"$2"; }
cat >"$work/deb/DEBIAN/control" <<END
Package: passtat
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-passtat <passtat@localhost>}
Section: devel
Priority: optional
Installed-Size: $(du -sk "$work/deb/usr" | cut -f1)
Depends: libc6 (>= $(installed libc6 2)), libgcc-s1, libstdc++6 (>= $(installed libstdc++6 1))
Suggests: clang
Description: says why a clang or rustc build is slow or large
 An LLVM pass plugin that times every header, template and pass and counts
 IR instructions by opcode, and a command that turns its logs into answers.
END
dpkg-deb --root-owner-group -Zgzip --build "$work/deb" "$out" >/dev/null
ls -1 "$out"/passtat*
