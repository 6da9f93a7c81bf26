# The checks alone: no config, no model key, no cost.
name: mcpbr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main] # stores the reference, so that only new findings fail a pull request
  schedule:
    - cron: "17 4 * * *" # fails when a new release of a dependency breaks your npm or PyPI package

permissions:
  contents: read
  actions: read
  checks: write
  pull-requests: write

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ !github.event.label }} # a label waits for the result, and reuses it

jobs:
  mcpbr:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # With no such step, the Action builds the server by its lock file, as it does the base.
      - run: npm ci && npm run build
      - uses: org/mcpbr-action@v1
        id: mcpbr
        with:
          server: node dist/index.js
      - env:
          GRADE: ${{ steps.mcpbr.outputs.grade }}
        run: echo "Grade $GRADE"
