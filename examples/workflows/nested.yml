# For a runner that other jobs share: the task containers run on an engine of their own.
# It also hands the server a secret, and reads the outputs.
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
        id: mcpbr
        env:
          SERVICE_TOKEN: ${{ secrets.SERVICE_TOKEN }} # ${SERVICE_TOKEN} in the config
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          docker: nested
      - if: always()
        env:
          VERDICT: ${{ steps.mcpbr.outputs.verdict }}
          LIFT: ${{ steps.mcpbr.outputs.lift }}
          COST: ${{ steps.mcpbr.outputs.cost }}
        run: echo "Verdict $VERDICT, lift $LIFT points, $COST USD"
