# The Action as it stands in this commit, on the example server. It needs no key.
name: Self-check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ !github.event.label }} # a label waits for the result, and reuses it

jobs:
  example-server:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      actions: read # find the reference
      checks: write # the check run
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] This form builds the Dockerfile instead of pulling.
        with:
          server: python3 src/mcpbr_action/demo/depot_server.py
