# shellcheck shell=bash
# Set-up steps. Each is quick when there is nothing to do.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

cd "$root" || exit
PATH=$tool_path:$PATH
act=act=0.2.87

find_python() {
    local python
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    die "Python 3.11 or newer is needed, and none is on PATH."
}

setup_uv() {
    local python
    [ ! -x .venv/bin/uv ] || return 0
    need python3 python3
    python=$(find_python)
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install "$python-venv"
    step "Making .venv" "$python" -m venv .venv
    step "Installing uv" .venv/bin/python -m pip install --require-hashes -r requirements/bootstrap.txt
    hash -r
}

# setup_python [LOCK...]: the project, editable, with its locked dependencies and any further locks.
setup_python() {
    local name locks=()
    for name in bootstrap build runtime "$@"; do locks+=(-r "requirements/$name.txt"); done
    setup_uv
    step "Installing Python packages" uv pip install --python .venv --require-hashes "${locks[@]}"
    step "Installing the project" uv pip install --python .venv --no-deps --no-build-isolation -e .
    uv pip check --quiet --python .venv || die "The locks do not match pyproject.toml. Run scripts/lock."
}

# conda_tools NAME[=VERSION]...: programs that Debian does not have.
conda_tools() {
    local tool verb=create missing=()
    for tool in "$@"; do
        have "${tool%=*}" || missing+=("$tool")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    have micromamba || die "Not on PATH: ${missing[*]}. Install each, or install micromamba and this script will."
    [ ! -d "$state/tools/conda-meta" ] || verb=install
    step "Installing ${missing[*]}" \
        micromamba "$verb" --yes --prefix "$state/tools" --override-channels -c conda-forge "${missing[@]}"
}

# Installing the package would start a registry on every address of this machine.
unpack_registry() {
    local folder=$state/registry
    have apt-get || die "Put Docker's registry on PATH as docker-registry, and run again."
    # An index of its own, as only root can update the machine's, and a runner's may be old or empty.
    local apt=(apt-get -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder/cache")
    mkdir -p "$folder/lists/partial" "$folder/cache"
    "${apt[@]}" update >/dev/null 2>&1 </dev/null || true
    (cd "$folder" && step "Fetching docker-registry" "${apt[@]}" download docker-registry)
    dpkg-deb --extract "$folder"/docker-registry_*.deb "$folder"
    install -D "$folder/usr/bin/docker-registry" "$state/tools/bin/docker-registry"
    rm -r "$folder"
}

# act, and what the stand-in for GitHub needs.
setup_act() {
    conda_tools "$act"
    setup_python dev
    need git git
    need npm npm
}

# Everything that the linters and the tests run, apart from Docker.
setup_dev() {
    conda_tools "$act" actionlint docker-buildx shellcheck
    have docker-registry || unpack_registry
    setup_act
    have google-chrome || need chromium chromium
}

# An engine with the runner image in it. A private engine started here is stopped on exit.
setup_engine() {
    # Asked without DOCKER_HOST, because a private engine that others use must outlive this run.
    DOCKER_HOST='' scripts/engine status || trap '"$root/scripts/engine" stop' EXIT
    scripts/image
    eval "$(scripts/engine env)"
}
