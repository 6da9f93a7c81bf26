# Save as .github/workflows/mcpbr.yml. Three runners share the tasks, and a last job reports.
name: mcpbr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main] # stores the reference
  schedule:
    - cron: "17 2 * * *" # nightly
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ !github.event.label }} # a label waits for the result, and reuses it

jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the reference, and this job's earlier attempt
      pull-requests: read # the label
    strategy:
      fail-fast: false # one shard's trouble must not cancel the others
      matrix:
        shard: [1/3, 2/3, 3/3]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: org/mcpbr-action@v1
        with:
          shard: ${{ matrix.shard }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  merge:
    needs: shard
    if: ${{ !cancelled() }} # a failed shard must be reported too
    runs-on: ubuntu-latest
    permissions:
      contents: read # the commits of a push, to find their label
      actions: read # the shards' artifacts
      checks: write
      pull-requests: write
    steps:
      - uses: org/mcpbr-action@v1
        with:
          shard: merge
