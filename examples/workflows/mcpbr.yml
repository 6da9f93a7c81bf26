# Save as .github/workflows/mcpbr.yml.
name: mcpbr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main] # stores the reference
  schedule:
    - cron: "17 4 * * 1" # renews it before the artifact expires
  workflow_dispatch:
  merge_group:
  release:
    types: [published]

permissions:
  contents: read
  actions: read # find the reference
  checks: write # the check run and its annotations
  pull-requests: write # the comment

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
      - uses: org/mcpbr-action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
