# Builds the archive and the Debian package, with plugins for LLVM 14 to 23, and attaches them to a tag's release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

jobs:
  build:
    runs-on: ubuntu-24.04
    # What is built here needs no newer C and C++ libraries than Debian 12's.
    container: rust:1-bookworm
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the LLVMs that Debian has
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends llvm-{14,15,16,19,22}-dev libclang-{14,15,16,19,22}-dev clang-{14,19,22}
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Install the others
        run: |
          for major in 17 18 20 21; do
            micromamba create -q -y -p "/opt/llvm-$major" -c conda-forge "llvmdev=$major" "clangdev=$major"
          done
          scripts/llvm-headers.sh 23 /opt/llvm-23
      - name: Build
        run: |
          configs=(/usr/lib/llvm-{14,15,16,19,22}/bin/llvm-config /opt/llvm-{17,18,20,21,23}/bin/llvm-config)
          LLVM_CONFIGS="${configs[*]}" make dist
      - name: Check that every plugin is there, and that the package records
        run: |
          apt-get install -y -qq ./target/dist/passtat_*.deb
          for major in {14..23}; do ls /usr/lib/passtat/llvm-"$major".*/libpasstat{,-clang}.so; done
          for major in 14 19 22; do XDG_CACHE_HOME="$(mktemp -d)" PATH=/usr/bin passtat doctor --cc "clang-$major"; done
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes passtat*
        env:
          GH_TOKEN: ${{ github.token }}
