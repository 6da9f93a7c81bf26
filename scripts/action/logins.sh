# shellcheck shell=bash
# The job's registry logins, for github/registry_logins.py. Credential helpers are programs of the
# host, so they are asked here. A runner need not have jq.

# string_pairs JSON: each key with a string for its value, and that value, on a line.
string_pairs() {
    local rest=$1 pair='"([^"]+)"[[:space:]]*:[[:space:]]*"([^"]*)"(.*)'
    while [[ $rest =~ $pair ]]; do
        echo "${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"
        rest=${BASH_REMATCH[3]}
    done
}

# ask_helper NAME VERB [REGISTRY]: one that fails or hangs gives no login, which a public image does not need.
ask_helper() { printf %s "${3:-}" | timeout 60 "docker-credential-$1" "$2" 2>/dev/null || true; }

# helped_registries CONFIG: each registry and its helper on a line. Of two lines for one, the later counts.
helped_registries() {
    local store='"credsStore"[[:space:]]*:[[:space:]]*"([^"]+)"' helper registry
    local helpers='"credHelpers"[[:space:]]*:[[:space:]]*[{]([^}]*)'
    if [[ $1 =~ $store ]]; then
        helper=${BASH_REMATCH[1]}
        string_pairs "$(ask_helper "$helper" list)" | while read -r registry _; do echo "$registry $helper"; done
    fi
    if [[ $1 =~ $helpers ]]; then string_pairs "${BASH_REMATCH[1]}"; fi
}

# Prints entries as `env -0` does.
registry_logins() {
    local config registry helper answer index registries=() answers=()
    config=$(cat "${DOCKER_CONFIG:-${HOME:-}/.docker}/config.json" 2>/dev/null) || return 0
    printf 'DOCKER_CONFIG_JSON=%s\0' "$config"
    # All at once, since gcloud names dozens of registries and takes a second for each.
    while read -r registry helper; do
        exec {answer}< <(ask_helper "$helper" get "$registry")
        registries+=("$registry") answers+=("$answer")
    done < <(helped_registries "$config")
    for index in "${!registries[@]}"; do
        printf 'DOCKER_LOGIN %s=%s\0' "${registries[index]}" "$(cat <&"${answers[index]}")"
    done
}
