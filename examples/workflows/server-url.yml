# A server that is running at a URL, with configs/url.yaml.
# It measures what is deployed there, so deploy the pull request in an earlier step.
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
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: org/mcpbr-action@v1
        env:
          SERVICE_TOKEN: ${{ secrets.SERVICE_TOKEN }}
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
