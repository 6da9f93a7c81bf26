# The runner image. It runs the Action, and it is the default image for the MCP server under test.
# Keep to what the classic builder reads: not every engine has BuildKit.
ARG BASE_IMAGE=debian:trixie-slim

FROM ${BASE_IMAGE} AS system
ENV LANG=C.UTF-8
# Debian's busybox-static needs no library, so its folder can be mounted into any other container.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash busybox-static ca-certificates docker-cli docker.io git iptables nodejs python3 python3-venv \
        slirp4netns \
    && install -D /usr/bin/busybox /opt/mcpbr-tools/busybox \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/lib/python3*/EXTERNALLY-MANAGED

# Debian's npm depends on hundreds of packages, so corepack fetches npm's own release by its hash.
ARG NPM=11.21.3+sha512.e427fe8c4f9772d6e11ffce338ea970be8adcbb79e73f4e4938425dfcb5feb0fb586da76c183c7984e1cd51d44b370d8db6ec0735e3e48bae5609c2406271b4e
RUN COREPACK_HOME=/tmp/corepack corepack install --global "npm@${NPM}" \
    && mkdir -p /usr/local/lib/node_modules \
    && mv "$(dirname "$(find /tmp/corepack -maxdepth 4 -name package.json)")" /usr/local/lib/node_modules/npm \
    && ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && rm -rf /tmp/corepack /usr/local/lib/node_modules/npm/docs /usr/local/lib/node_modules/npm/man

# The servers' Python. With /usr/local as its environment, `pip install` and `uv pip install` work with
# nothing activated, and uv still prefers a project's own .venv, which UV_SYSTEM_PYTHON would prevent.
COPY requirements/bootstrap.txt /usr/src/requirements/
RUN python3 -m venv --system-site-packages /usr/local \
    && pip install --no-cache-dir --require-hashes -r /usr/src/requirements/bootstrap.txt


FROM system AS wheel
COPY requirements/build.txt /usr/src/requirements/
RUN uv pip install --no-cache --compile-bytecode --require-hashes -r /usr/src/requirements/build.txt
WORKDIR /usr/src/project
COPY . .
RUN hatchling build --target wheel --directory /dist \
    && cp entrypoint.py /dist/


FROM system
# The product has an environment of its own, off PATH, so that a server never sees its libraries.
COPY requirements/runtime.txt /usr/src/requirements/
RUN uv venv --no-cache --python /usr/bin/python3 /opt/mcpbr-action \
    && uv pip install --no-cache --python /opt/mcpbr-action --require-hashes -r /usr/src/requirements/runtime.txt \
    && cd /opt/mcpbr-action/lib/python3*/site-packages \
    && find numpy pandas pyarrow -type d \( -name tests -o -name include \) -prune -exec rm -r {} + \
    && python -m compileall -q -j 0 . \
    && ln -s /opt/mcpbr-action/bin/mcpbr-action /usr/local/bin/

# Only what follows is rebuilt when the source changes.
COPY --from=wheel /dist /usr/src/dist
RUN uv pip install --no-cache --python /opt/mcpbr-action --no-deps /usr/src/dist/*.whl \
    && cd /opt/mcpbr-action \
    && python -m compileall -q lib/python3*/site-packages/mcpbr_action \
    && { echo '#!/opt/mcpbr-action/bin/python -I'; cat /usr/src/dist/entrypoint.py; } >entrypoint.py \
    && chmod +x entrypoint.py

ENTRYPOINT ["mcpbr-action"]
CMD ["--help"]
