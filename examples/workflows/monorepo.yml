# Several servers in one repository. Each has its own comment, check run and reference.
# Each folder has a mcpbr.yaml, which `mcpbr-action init` writes when it is run there.
name: mcpbr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main]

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
    strategy:
      fail-fast: false
      matrix:
        folder: [servers/notes, servers/tickets]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: org/mcpbr-action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          working-directory: ${{ matrix.folder }}
