name: mcpbr-action
description: Tells you on every pull request whether your MCP server got worse for agents, and whether it helps at all.
branding:
  icon: activity
  color: purple

inputs:
  config:
    description: The config file, relative to `working-directory`. By default mcpbr.yaml, or none if `server` is set.
  server:
    description: The server's command or URL. Alone, it runs the checks, with no key; with `config`, it replaces the command there.
  working-directory:
    description: The server's folder in a monorepo. The config, the build and other paths start from it.
  fail-on:
    description: What fails the job. `any` (the default), `never`, or some of server, checks, regression, decline, scenario, limit and error.
  anthropic-api-key:
    description: The key for Claude. By default, the job's ANTHROPIC_API_KEY.
  anthropic-base-url:
    description: Another address for the Messages API. By default, the job's ANTHROPIC_BASE_URL.
  openai-api-key:
    description: The key for the providers `openai` and `openai-compatible`. By default, the job's OPENAI_API_KEY.
  openai-base-url:
    description: Their address, such as that of OpenRouter or a local server. By default, the job's OPENAI_BASE_URL.
  gemini-api-key:
    description: The key for the provider `gemini`. By default, the job's GEMINI_API_KEY.
  github-token:
    description: Reads the reference, the base and the label, and writes the comment and the check run.
    default: ${{ github.token }}
  image:
    description: A ready runner image. By default the job's MCPBR_ACTION_IMAGE, else the one for this version of the Action.
  docker:
    description: "`host` starts containers on the runner's engine; `nested` on an engine inside the runner container."
    default: host
  reference:
    description: The branch, tag or commit to compare with. By default, the default branch.
  budget:
    description: USD for the whole run. It overrides the config.
  id:
    description: Keeps the comments, check runs and artifacts of matrix legs apart.
  shard:
    description: "`I/N` runs the I-th of N parts of the tasks; `merge`, in a final job, joins them and reports."
  comment-template:
    description: A Jinja file that extends the comment's template.
  output-dir:
    description: The run folder, inside the workspace. It overrides the config.
  fix:
    description: "`suggest` looks for a better description when a pull request breaks a scenario, with what is left of the budget. By default `off`."
  extra-args:
    description: Further flags of `mcpbr-action run`, quoted as for a shell.

# The defaults are for a container that died before it could report.
outputs:
  verdict:
    description: "`pass`, `fail`, or `error` when too little could be measured. `skipped` when there is nothing to post."
    value: ${{ steps.run.outputs.verdict || 'error' }}
  conclusion:
    description: That of the check run. Only `success` means a pass with nothing left open.
    value: ${{ steps.run.outputs.conclusion }}
  exit-code:
    description: 0 pass, 1 fail, 2 bad input or config, 3 error, 130 interrupted.
    value: ${{ steps.run.outputs.exit-code || steps.prepare.outputs.exit-code || '3' }}
  results-path:
    description: The run folder, with results.json, junit.xml and summary.md.
    value: ${{ steps.run.outputs.results-path }}
  grade:
    description: The checks' grade, A to F. Empty if they did not run.
    value: ${{ steps.run.outputs.grade }}
  lift:
    description: The server's effect on the pass rate, in points. Empty if it was not measured.
    value: ${{ steps.run.outputs.lift }}
  cost:
    description: USD that this run spent. Empty if the model's price is unknown.
    value: ${{ steps.run.outputs.cost }}

runs:
  using: composite
  steps:
    - name: Get the runner image
      id: prepare
      shell: bash
      env:
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_DOCKER: ${{ inputs.docker }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action/prepare"

    - name: Run
      id: run
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_ANTHROPIC_BASE_URL: ${{ inputs.anthropic-base-url }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_OPENAI_BASE_URL: ${{ inputs.openai-base-url }}
        INPUT_GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_DOCKER: ${{ inputs.docker }}
        INPUT_REFERENCE: ${{ inputs.reference }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ID: ${{ inputs.id }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_COMMENT_TEMPLATE: ${{ inputs.comment-template }}
        INPUT_OUTPUT_DIR: ${{ inputs.output-dir }}
        INPUT_FIX: ${{ inputs.fix }}
        INPUT_EXTRA_ARGS: ${{ inputs.extra-args }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        IMAGE_VARIANT: ${{ steps.prepare.outputs.variant }}
        MCPBR_ACTION_IMAGE: ${{ steps.prepare.outputs.image }}
        MCPBR_ACTION_RUN_ID: ${{ steps.prepare.outputs.run-id }}
      # A cancelled job signals only the step's first process.
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action/run"

    - name: Remove what the run left
      if: always() && steps.prepare.outputs.run-id != ''
      continue-on-error: true
      shell: bash
      env:
        MCPBR_ACTION_RUN_ID: ${{ steps.prepare.outputs.run-id }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action/clean-up"

    - name: Upload the run folder
      id: upload
      if: always() && steps.run.outputs.results-path != '' && steps.run.outputs.upload != 'impossible'
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.results-path }}
        include-hidden-files: true
        if-no-files-found: error
        overwrite: ${{ github.run_attempt > 1 }}

    - name: Report a run folder that was not uploaded
      if: always() && steps.run.outputs.results-path != '' && steps.upload.outcome != 'success'
      shell: bash
      env:
        ARTIFACT: ${{ steps.run.outputs.artifact }}
        UPLOAD: ${{ steps.run.outputs.upload }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action/not-uploaded"
