# Fails a pull request that grows a cargo project's binaries, and shows why on the job's page.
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
      CARGO_TARGET_DIR: ${{ github.workspace }}/target
      # An incremental compile skips modules, which no baseline can supply.
      CARGO_INCREMENTAL: 0
    steps:
      - name: Install the tools
        id: tools
        env:
          PASSTAT_DEB: ${{ vars.PASSTAT_DEB }}
        run: |
          sudo apt-get update
          curl --fail --location --output passtat.deb "$PASSTAT_DEB"
          sudo apt-get install -y ./passtat.deb
          tools=$({ rustc -vV; passtat --version; echo "$ImageVersion"; } | sha256sum | cut -c1-16)
          echo "key=passtat-$tools" >> "$GITHUB_OUTPUT"

      # The sources are cached too, since a fresh checkout would look newer than what was built of it.
      - uses: actions/cache/restore@v4
        with:
          key: ${{ steps.tools.outputs.key }}-${{ github.sha }}
          restore-keys: ${{ steps.tools.outputs.key }}-
          path: |
            source
            target
            old
            ~/.cargo/registry

      # For a pull request this is its merge into the base, and the first parent is that base.
      - uses: actions/checkout@v4
        with:
          path: source
          fetch-depth: 2
          persist-credentials: false

      - name: Bring the baseline up to date
        run: |
          [ "$GITHUB_EVENT_NAME" = push ] || git -C source checkout --quiet --detach HEAD^1
          passtat run --base old -o old -- cargo build --release --manifest-path source/Cargo.toml
          rm -rf old/earlier-*

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          key: ${{ steps.tools.outputs.key }}-${{ github.sha }}
          path: |
            source
            target
            old
            ~/.cargo/registry

      - name: Rebuild what the pull request changes, and check the budgets
        if: github.event_name == 'pull_request'
        run: |
          git -C source checkout --quiet --detach "$GITHUB_SHA"
          passtat run --base old -o new -- cargo build --release --manifest-path source/Cargo.toml
          passtat diff old new --budget 'bytes<=+2%'
