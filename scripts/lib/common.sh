# shellcheck shell=bash disable=SC2034
# Shared by the scripts in this folder. Written for bash 3.2, which macOS ships.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Outside the checkout and short, because a unix socket's path is limited to about 100 bytes.
state=${MCPBR_DEV_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/mcpbr-dev}
tool_path=$root/.venv/bin:$state/tools/bin
# One tag for each checkout, so that two of them can share an engine.
runner_image=mcpbr-action:dev-$(printf %s "$root" | cksum | cut -d' ' -f1)

mkdir -p "$state"

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# step WHAT COMMAND...: announce a slow command, and show its output only if it fails.
step() {
    local what=$1 log
    shift
    say "==> $what"
    log=$(mktemp)
    if ! "$@" >"$log" 2>&1 </dev/null; then
        tail -n 40 "$log" >&2
        die "$what failed. The whole output is in $log."
    fi
    rm -f "$log"
}

# apt_install PACKAGE...: never uses sudo; whoever is not root is told what to install.
apt_install() {
    if [ "$(id -u)" != 0 ] || ! have apt-get; then
        die "Install this and run again: $* (as Debian names it)."
    fi
    # One unreachable third-party source fails the update without mattering to the install.
    apt-get update >/dev/null 2>&1 </dev/null || true
    step "Installing $*" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "$@"
}

# need COMMAND PACKAGE
need() { have "$1" || apt_install "$2"; }
