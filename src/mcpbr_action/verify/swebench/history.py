"""Takes the future out of a task's repository, and keeps its past for `git log` and `git blame`."""

# Repacking takes a while, so only an image that holds a later commit pays for it.
_SCRIPT = """
set -o pipefail
export GIT_DIR=$PWD/.git
base_time=$(git show -s --format=%ct "$base^{commit}")
later_commits() {
    git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' |
        sed -n 's/^commit //p' | git rev-list --max-age="$base_time" ^HEAD --stdin
}

for remote in $(git remote); do git config --remove-section "remote.$remote"; done
{
    git for-each-ref --format='delete %(refname)' --no-merged=HEAD
    git for-each-ref --format='delete %(refname)' refs/remotes refs/notes refs/replace
} | sort -u | git update-ref --no-deref --stdin
rm -rf .git/logs .git/ORIG_HEAD .git/FETCH_HEAD .git/info/refs

later=$(later_commits)
if [ -n "$later" ]; then
    git read-tree HEAD
    mkdir -p .git/kept/pack .git/kept/info
    git pack-objects -q --all .git/kept/pack/pack </dev/null >/dev/null
    rm -rf .git/objects
    mv .git/kept .git/objects
    git update-index -q --refresh
    later=$(later_commits)
    [ -z "$later" ] || { echo "later commits remain"; exit 1; }
fi
"""


def hiding_later_commits(base_commit: str) -> str:
    """As a script, so that it can share one exec with other work."""
    return f"base={base_commit}{_SCRIPT}"
