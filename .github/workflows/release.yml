# Push the tag vX.Y.Z. `vX` moves only after the tests have passed and the image that it pulls exists.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

concurrency:
  group: release

jobs:
  test:
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint knows only this form.

  image:
    needs: test
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check the tag against the source
        run: |
          if ! grep -Fqx "__version__ = \"${GITHUB_REF_NAME#v}\"" src/mcpbr_action/__init__.py; then
            echo "::error::The tag is not the version in src/mcpbr_action/__init__.py."
            exit 1
          fi
      - name: Build the image, and run the demo on it
        run: scripts/demo
      - name: Push that image
        env:
          TOKEN: ${{ github.token }}
          ARCH: ${{ matrix.arch }}
        run: |
          eval "$(scripts/engine env)"
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag "$MCPBR_ACTION_IMAGE" "$image"
          docker push "$image"

  publish:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      packages: write # join the two images under one name
      id-token: write # sign the provenance
      attestations: write # store it
    steps:
      - name: Join the architectures
        id: index
        env:
          TOKEN: ${{ github.token }}
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx imagetools create --tag "$name:$version" --tag "$name:${version%%.*}" \
            "$name:$version-amd64" "$name:$version-arm64"
          digest=$(docker buildx imagetools inspect "$name:$version" --format '{{json .Manifest}}' | jq -er .digest)
          printf 'name=%s\ndigest=%s\n' "$name" "$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest@v4
        with:
          subject-name: ${{ steps.index.outputs.name }}
          subject-digest: ${{ steps.index.outputs.digest }}
          push-to-registry: true

  major-tag:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # move the tag
    steps:
      - name: Move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          major=${GITHUB_REF_NAME%%.*}
          git=repos/$GITHUB_REPOSITORY/git
          if gh api --silent "$git/ref/tags/$major"; then
            gh api --method PATCH "$git/refs/tags/$major" -f sha="$GITHUB_SHA" -F force=true
          else
            gh api "$git/refs" -f ref="refs/tags/$major" -f sha="$GITHUB_SHA"
          fi
