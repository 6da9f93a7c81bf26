# shellcheck shell=bash

# The path of the socket that the docker command uses, whether DOCKER_HOST or a context names it.
engine_socket() {
    local address=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
    echo "${address#unix://}"
}

# bind_mount SOURCE [TARGET]: the value for --mount. The fields are quoted because a path may hold a comma.
bind_mount() { echo "type=bind,\"source=$1\",\"target=${2:-$1}\""; }
