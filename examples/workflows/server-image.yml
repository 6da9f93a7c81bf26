# A server in its own image, for a toolchain that the runner image lacks, with configs/image.yaml.
# The Action builds the Dockerfile; no step here has to.
name: mcpbr

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read
  checks: write
  pull-requests: write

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
