# A run by hand from the Actions tab, with a choice of model, size and budget.
name: mcpbr

on:
  workflow_dispatch:
    inputs:
      model:
        description: The model
        type: choice
        options: [sonnet, haiku, opus]
        default: sonnet
      tasks:
        description: How many tasks to run
        type: number
        default: 20
      budget:
        description: The most to spend, in USD
        type: number
        default: 10

permissions:
  contents: read
  actions: read
  checks: write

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
          budget: ${{ inputs.budget }}
          extra-args: --model ${{ inputs.model }} --sample ${{ inputs.tasks }} --trials 1
