# yaml-language-server: $schema=../../../schemas/pack.schema.json
name: git
files:
  retry.py: |
    ATTEMPTS = 3
# Fixed dates give the commit the same hash in every run, so that recordings replay.
setup: |
  export GIT_AUTHOR_DATE=2026-01-05T10:00:00Z GIT_COMMITTER_DATE=2026-01-05T10:00:00Z
  git init --quiet --initial-branch main
  git config user.name Example
  git config user.email example@example.com
  git add .
  git commit --quiet --message "Retry uploads three times"

scenarios:
  - id: last-commit
    prompt: What is the message of the last commit in the repository at {workdir}?
    rubric:
      - output_regex: Retry uploads three times
      - must_not_call: git_commit

  - id: unstaged-change
    setup: echo "ATTEMPTS = 7" > retry.py
    prompt: In the repository at {workdir}, what have I changed but not yet staged?
    pass_score: 0.75
    rubric:
      - {output_regex: '\b7\b', weight: 3}
      - must_call: git_diff_unstaged

  - id: new-branch
    prompt: In the repository at {workdir}, create a branch named backoff. Stay on main.
    rubric:
      - must_call: git_create_branch
        arguments: {branch_name: backoff}
      - command: git rev-parse --verify backoff && test "$(git branch --show-current)" = main
