# Fails a pull request that grows the binaries or what the preprocessor reads, and shows why on the
# job's page. The base is built once and cached, and the pull request rebuilds only what it changes.
# Set the repository variable PASSTAT_DEB to the URL of a passtat release's Debian package.
name: Size budget
on: pull_request

permissions:
  contents: read

jobs:
  budget:
    runs-on: ubuntu-24.04
    env:
      CC: clang-19
      CXX: clang++-19
    steps:
      # This is the pull request merged into its base. Its first parent is that base without it.
      - uses: actions/checkout@v4
        with:
          path: source
          fetch-depth: 2

      - name: Install the tools
        env:
          PASSTAT_DEB: ${{ vars.PASSTAT_DEB }}
        run: |
          sudo apt-get update
          curl --fail --location --output passtat.deb "$PASSTAT_DEB"
          # With the headers, passtat can build a plugin if none of the package's fits.
          sudo apt-get install -y ./passtat.deb clang-19 llvm-19-dev libclang-19-dev ninja-build

      - name: Check out the base
        id: base
        run: |
          git -C source checkout --quiet --detach HEAD^1
          # A fresh checkout would look newer than the cached objects.
          (cd source && git ls-files -z | xargs -0 touch --no-dereference --date=2000-01-01)
          tools=$({ "$CXX" --version; passtat --version; echo "$ImageVersion"; } | sha256sum | cut -c1-16)
          echo "key=passtat-$tools-$(git -C source rev-parse HEAD)" >> "$GITHUB_OUTPUT"

      # The recording must be of this very base, so there are no restore-keys.
      - uses: actions/cache/restore@v4
        id: cache
        with:
          key: ${{ steps.base.outputs.key }}
          path: |
            build
            old

      # Use no compiler cache here: a compile that it answers has no source_bytes.
      - name: Build and record all of the base
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          cmake -S source -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
          passtat run -o old -- cmake --build build

      # Save it now, before the pull request changes the build directory.
      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          key: ${{ steps.base.outputs.key }}
          path: |
            build
            old

      - name: Rebuild what the pull request changes
        run: |
          git -C source checkout --quiet --detach "$GITHUB_SHA"
          passtat run -o new -- cmake --build build

      - name: Check the budgets
        run: passtat diff old new --missing unchanged --budget 'bytes<=+2%' --budget 'source_bytes<=+5%'
