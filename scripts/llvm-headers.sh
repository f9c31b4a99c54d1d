#!/usr/bin/env bash
# Unpacks the headers of an LLVM that only Debian's unstable suite has, with an llvm-config for them: llvm-headers.sh MAJOR DIRECTORY
# They are enough to build the plugin, which links no LLVM. Nothing is installed.
set -euo pipefail
major=$1 out=$(realpath -m "$2")
[ ! -x "$out/bin/llvm-config" ] || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial parts root
# shellcheck disable=SC2016 # These are apt's variables.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
echo "deb $mirror unstable main" >sources.list
apt=(apt-get -qq -o Dir::Etc::sourcelist="$work/sources.list" -o Dir::Etc::sourceparts="$work/parts"
    -o Dir::State::lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" download "llvm-$major-dev" "libclang-$major-dev"
for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C root --wildcards '*/include/*'
done
mkdir -p "$out/bin"
cp -rL "root/usr/lib/llvm-$major/include" "$out"
version=$(sed -n 's/^#define LLVM_VERSION_STRING "\(.*\)"/\1/p' "$out/include/llvm/Config/llvm-config.h")
cat >"$out/bin/llvm-config" <<END
#!/bin/sh
here=\$(cd "\$(dirname "\$0")/.." && pwd)
case \$1 in
--version) echo $version ;;
--includedir) echo "\$here/include" ;;
--bindir) echo "\$here/bin" ;;
--cxxflags) echo -D_GNU_SOURCE ;;
*) exit 1 ;;
esac
END
chmod +x "$out/bin/llvm-config"
