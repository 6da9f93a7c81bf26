# Compares each new tag with the run of v1.4.0. Give your publishing job `needs: mcpbr`.
name: mcpbr

on:
  push:
    branches: [main] # a tag's reference is this workflow's run on its commit
    tags: ["v*"]

permissions:
  contents: read
  actions: read
  checks: write
  pull-requests: read # the label of the pull request that a push merges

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
          reference: ${{ startsWith(github.ref, 'refs/tags/') && 'v1.4.0' || '' }}
          fail-on: server, regression, decline, error
