# yaml-language-server: $schema=../../../schemas/pack.schema.json
# Add this pack to `scenarios` in ../git.yaml.
files:
  retry.py: |
    ATTEMPTS = 3
setup: |
  git init --quiet --initial-branch main
  git config user.name Example
  git config user.email example@example.com
  git add .
  git commit --quiet --message "Retry uploads three times"
  echo "ATTEMPTS = 7" > retry.py
x-repository: &repository {repo_path: "{workdir}"}

calls:
  - {id: unstaged, tool: git_diff_unstaged, arguments: *repository, expect: {regex: '\+ATTEMPTS = 7'}}
  - {id: branch, tool: git_create_branch, arguments: {<<: *repository, branch_name: backoff}}
  - {id: switch, tool: git_checkout, arguments: {<<: *repository, branch_name: backoff}}
  - {id: switched, tool: git_branch, arguments: {<<: *repository, branch_type: local}, expect: {regex: '\* backoff'}}
  - &stage {id: stage, tool: git_add, arguments: {<<: *repository, files: [retry.py]}}
  - {id: staged, tool: git_diff_staged, arguments: *repository, expect: {regex: '\+ATTEMPTS = 7'}}
  - {id: unstage, tool: git_reset, arguments: *repository}
  - {id: status, tool: git_status, arguments: *repository, expect: {regex: not staged}}
  - {<<: *stage, id: stage-again}
  - id: commit
    tool: git_commit
    arguments: {<<: *repository, message: Retry more}
    save_regex: {hash: "[0-9a-f]{40}"}
  - {id: log, tool: git_log, arguments: {<<: *repository, max_count: 1}, expect: {regex: "{hash}", not_regex: three}}
  - {id: show, tool: git_show, arguments: {<<: *repository, revision: "{hash}"}, expect: {regex: Retry more}}
  - {id: against-main, tool: git_diff, arguments: {<<: *repository, target: main}, expect: {regex: "-ATTEMPTS = 3"}}
