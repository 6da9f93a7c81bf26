# The runner images. They run the Action, and are the default image for the MCP server under test.
#   toolchains  what a server needs, without the product
#   slim        with the product
#   full        with what benchmarks and a nested engine need as well; the default
# Keep to what the classic builder reads: not every engine has BuildKit.
ARG BASE_IMAGE=debian:trixie-slim
# The LTS line that GitHub's runners have, so that a native add-on installed there loads in here.
ARG NODE_IMAGE=node:24-trixie-slim

FROM ${NODE_IMAGE} AS node
WORKDIR /usr/local
RUN rm -rf bin/yarn* bin/docker-entrypoint.sh share/doc share/man lib/node_modules/npm/docs lib/node_modules/npm/man


FROM ${BASE_IMAGE} AS toolchains
ENV LANG=C.UTF-8
# Debian's busybox-static needs no library, so its folder can be mounted into any other container.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash busybox-static ca-certificates git libatomic1 python3 python3-venv \
    && install -D /usr/bin/busybox /opt/mcpbr-tools/busybox \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/share/doc/*/changelog* /usr/lib/python3*/EXTERNALLY-MANAGED

# Corepack runs the pnpm or yarn that a project's `packageManager` names, and these two where it names none.
# They are in /usr/bin so as to leave room for a build's own `npm install --global pnpm`.
COPY --from=node /usr/local /usr/local
ENV COREPACK_HOME=/usr/local/share/corepack COREPACK_ENABLE_DOWNLOAD_PROMPT=0 COREPACK_DEFAULT_TO_LATEST=0 \
    npm_package_config_node_gyp_nodedir=/usr/local
RUN corepack enable --install-directory /usr/bin pnpm yarn \
    && corepack install --global \
        pnpm@10.34.11+sha512.bc4e8c2463d446173e639aec3a8182c91c420c54f168438c6b5f1547067a60a62ce7e120965f3c4d2c0d642864b6c883a73eb2cfb3bd6fe69abe2da83606866c \
        yarn@1.22.22+sha512.a6b2f7906b721bba3d67d4aff083df04dad64c399707841b7acf00f6b133b7ac24255f2652fa22ae3534329dc6180534e98d17432037ff6fd140556e2bb3137e \
    && chmod -R a+rX "$COREPACK_HOME" \
    && chmod 1777 "$COREPACK_HOME"/v1 "$COREPACK_HOME"/v1/* \
    && rm -rf /tmp/*

# The servers' Python. With /usr/local as its environment, `pip install` and `uv pip install` work with
# nothing activated, and uv still prefers a project's own .venv, which UV_SYSTEM_PYTHON would prevent.
COPY requirements/bootstrap.txt /usr/src/requirements/
RUN python3 -m venv --system-site-packages /usr/local \
    && pip install --no-cache-dir --require-hashes -r /usr/src/requirements/bootstrap.txt

# What few servers need is installed on first use. setuptools calls the compiler by its long name.
COPY requirements/poetry.txt /usr/src/requirements/
COPY scripts/first-use /usr/local/lib/first-use
RUN chmod 755 /usr/local/lib/first-use/* \
    && ln -s ../lib/first-use/poetry /usr/local/bin/ \
    && for name in make cc c++ gcc g++ "$(uname -m)-linux-gnu-gcc" "$(uname -m)-linux-gnu-g++"; do \
        ln -s ../lib/first-use/compiler "/usr/local/bin/$name"; \
    done


FROM toolchains AS libraries
# It builds users' Dockerfiles, and needs no other part of Docker.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends docker-buildx \
    && ln -s /usr/libexec/docker/cli-plugins/docker-buildx /usr/local/bin/ \
    && docker-buildx version \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
# The product has an environment of its own, off PATH, so that a server never sees its libraries.
# Of the 400 services that botocore describes, it needs Bedrock's and those that hand out credentials.
COPY requirements/slim.txt /usr/src/requirements/
RUN uv venv --no-cache --python /usr/bin/python3 /opt/mcpbr-action \
    && uv pip install --no-cache --compile-bytecode --python /opt/mcpbr-action --require-hashes \
        -r /usr/src/requirements/slim.txt \
    && find /opt/mcpbr-action/lib/python3*/site-packages/botocore/data -mindepth 1 -maxdepth 1 -type d \
        ! -name bedrock-runtime ! -name signin ! -name sso ! -name sso-oidc ! -name sts -exec rm -r {} + \
    && ln -s /opt/mcpbr-action/bin/mcpbr-action /usr/local/bin/
ENTRYPOINT ["mcpbr-action"]
CMD ["--help"]


# Only this stage, and the copies of it below, are rebuilt when the source changes.
FROM toolchains AS product
COPY requirements/build.txt /usr/src/requirements/
RUN uv pip install --no-cache --compile-bytecode --require-hashes -r /usr/src/requirements/build.txt
WORKDIR /usr/src/project
COPY . .
RUN hatchling build --target wheel --directory /dist \
    && uv venv --no-cache --python /usr/bin/python3 /opt/mcpbr-action \
    && uv pip install --no-cache --compile-bytecode --python /opt/mcpbr-action --no-deps /dist/*.whl \
    && { echo '#!/opt/mcpbr-action/bin/python -I'; cat entrypoint.py; } >/opt/mcpbr-action/entrypoint.py \
    && chmod +x /opt/mcpbr-action/entrypoint.py
# Where the release publishes the slim image. An engine that does not run this container pulls it from there.
ARG PUBLISHED_AS=""
RUN echo "$PUBLISHED_AS" >/opt/mcpbr-action/published-as


FROM libraries AS slim
COPY --from=product /opt/mcpbr-action /opt/mcpbr-action


FROM libraries AS full
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        docker-cli docker.io iptables slirp4netns \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY requirements/runtime.txt /usr/src/requirements/
RUN uv pip install --no-cache --python /opt/mcpbr-action --require-hashes -r /usr/src/requirements/runtime.txt \
    && cd /opt/mcpbr-action/lib/python3*/site-packages \
    && find pyarrow -type d \( -name tests -o -name include \) -prune -exec rm -r {} + \
    && python -m compileall -q -j 0 .
COPY --from=product /opt/mcpbr-action /opt/mcpbr-action
