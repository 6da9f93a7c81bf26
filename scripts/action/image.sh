# shellcheck shell=bash
# Getting the runner image, and saying so where that fails.

action=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# stop STATUS SENTENCE
stop() {
    echo "::error title=mcpbr-action::$2"
    printf '### mcpbr-action could not start\n\n%s\n' "$2" >>"$GITHUB_STEP_SUMMARY"
    echo "exit-code=$1" >>"$GITHUB_OUTPUT"
    exit "$1"
}

# folded TITLE COMMAND...
folded() {
    local status=0
    echo "::group::$1"
    "${@:2}" 2>&1 || status=$?
    echo "::endgroup::"
    return "$status"
}

pull() { folded "Pulling $1" docker pull "$1"; }

# own_image slim|full: gets this version's image, and sets `image` to its name and `variant` to what it is.
own_image() {
    local version registry=${MCPBR_ACTION_REGISTRY:-}
    version=$(sed -n 's/^__version__ = "\(.*\)"$/\1/p' "$action/src/mcpbr_action/__init__.py")
    # An owner's name on any other server may be a stranger's on ghcr.io.
    if [ "${GITHUB_SERVER_URL:-https://github.com}" = https://github.com ]; then registry=${registry:-ghcr.io}; fi
    # With `uses: ./` there is no repository, and the code at hand is what the user wants to run.
    if [ -n "$ACTION_REPOSITORY" ] && [ -n "$registry" ]; then
        local published=$registry/${ACTION_REPOSITORY,,}:$version
        variant=slim image=$published-slim
        if [ "$1" = slim ] && pull "$image"; then return; fi
        # A mirror may hold only this one.
        variant=full image=$published
        if pull "$image"; then return; fi
    fi
    # One name for each copy of the Action, as jobs may share an engine.
    variant=$1 image=mcpbr-action:$version-$1-$(printf %s "$action" | cksum | cut -d' ' -f1)
    folded "No published image; building $image" \
        docker build --network host --target "$variant" --tag "$image" "$action" ||
        stop 3 "The runner image could be neither pulled nor built; see the log above."
}
