# Fails a pull request that grows the optimized IR, and shows the diff on the job's page.
# Set the repository variable PASSTAT_GIT to the URL that you install passtat from.
name: IR budget
on: pull_request

jobs:
  budget:
    runs-on: ubuntu-24.04
    steps:
      # This is the pull request merged into its base. Its first parent is that base without it.
      - uses: actions/checkout@v4
        with:
          path: new
          fetch-depth: 2
      - run: git -C new worktree add --detach ../old HEAD^1
      - run: sudo apt-get update && sudo apt-get install -y clang-19 llvm-19-dev
      - run: cargo install --locked --git "$PASSTAT_GIT"
        env:
          PASSTAT_GIT: ${{ vars.PASSTAT_GIT }}
      - run: passtat run -o old-logs -- make -C old -j4 CC=clang-19
      - run: passtat run -o new-logs -- make -C new -j4 CC=clang-19
      - run: passtat diff old-logs new-logs --budget 'instructions<=+2%' --budget 'op.call<=+10'
