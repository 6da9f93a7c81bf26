# Holds the client profiles and the plugin to the newest release of each client. A failure names what moved.
name: Newest clients

on:
  schedule:
    - cron: "23 5 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Run each client against its profile
        shell: bash
        env:
          MCPBR_TEST_CLIENTS: newest
        run: |
          . scripts/lib/setup.sh
          setup_python dev
          setup_engine
          pytest --quiet --tb=short tests/checks/oracle tests/cli/test_coding_agents.py | tee "$RUNNER_TEMP/moved.txt"
      - name: Say what moved
        if: failure()
        run: sed 's/^/    /' "$RUNNER_TEMP/moved.txt" >>"$GITHUB_STEP_SUMMARY"
