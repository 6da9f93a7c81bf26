# Save as .github/workflows/mcpbr-forks.yml, beside mcpbr.yml or checks.yml.
# A fork's run cannot write, so this posts its report. It checks nothing out and runs none of the fork's code.
name: mcpbr forks

on: # zizmor: ignore[dangerous-triggers] The artifact is only read as data, and escaped.
  workflow_run:
    workflows: [mcpbr] # the `name` of the first workflow
    types: [completed]

permissions:
  contents: read # confirm the commits that the report names
  actions: read # the first run's artifact
  checks: write
  pull-requests: write

jobs:
  post:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: org/mcpbr-action@v1
