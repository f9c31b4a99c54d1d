# Fails a pull request that grows the binaries or what the preprocessor reads, and shows why on the job's page.
# The baseline rolls from merge to merge, so only the very first job builds everything.
# Set the repository variable PASSTAT_DEB to the URL of a passtat release's Debian package.
name: Size budget
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  budget:
    runs-on: ubuntu-24.04
    env:
      CC: clang-19
      CXX: clang++-19
    steps:
      - name: Install the tools
        id: tools
        env:
          PASSTAT_DEB: ${{ vars.PASSTAT_DEB }}
        run: |
          sudo apt-get update
          curl --fail --location --output passtat.deb "$PASSTAT_DEB"
          # With the headers, passtat can build a plugin if none of the package's fits.
          sudo apt-get install -y ./passtat.deb clang-19 llvm-19-dev libclang-19-dev ninja-build
          tools=$({ "$CXX" --version; passtat --version; echo "$ImageVersion"; } | sha256sum | cut -c1-16)
          echo "key=passtat-$tools" >> "$GITHUB_OUTPUT"

      # The sources are cached too, since a fresh checkout would look newer than what was built of it.
      - uses: actions/cache/restore@v4
        with:
          key: ${{ steps.tools.outputs.key }}-${{ github.sha }}
          restore-keys: ${{ steps.tools.outputs.key }}-
          path: |
            source
            build
            old

      # For a pull request this is its merge into the base, and the first parent is that base.
      - uses: actions/checkout@v4
        with:
          path: source
          fetch-depth: 2
          persist-credentials: false

      - name: Bring the baseline up to date
        run: |
          [ "$GITHUB_EVENT_NAME" = push ] || git -C source checkout --quiet --detach HEAD^1
          cmake -S source -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
          passtat run --base old -o old -- cmake --build build
          rm -rf old/earlier-*

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          key: ${{ steps.tools.outputs.key }}-${{ github.sha }}
          path: |
            source
            build
            old

      - name: Rebuild what the pull request changes, and check the budgets
        if: github.event_name == 'pull_request'
        run: |
          git -C source checkout --quiet --detach "$GITHUB_SHA"
          passtat run --base old -o new -- cmake --build build
          passtat diff old new --budget 'bytes<=+2%' --budget 'source_bytes<=+5%'
