# Push the tag vX.Y.Z. `vX` moves only after the tests have passed and the images that it pulls exist.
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
    timeout-minutes: 45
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
      - name: Build the images, and run the demo on the full one
        run: scripts/demo
      - name: Tell them their name, and push them
        env:
          TOKEN: ${{ github.token }}
          ARCH: ${{ matrix.arch }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          scripts/image --build-arg PUBLISHED_AS="$image-slim"
          eval "$(scripts/engine env)"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for variant in '' -slim; do
            docker tag "$MCPBR_ACTION_IMAGE$variant" "$image$variant-$ARCH"
            docker push "$image$variant-$ARCH"
          done

  publish:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      packages: write # join the architectures under one name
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
          echo "name=$name" >>"$GITHUB_OUTPUT"
          for variant in '' -slim; do
            image=$name:$version$variant
            docker buildx imagetools create --tag "$image" --tag "$name:${version%%.*}$variant" \
              "$image-amd64" "$image-arm64"
            digest=$(docker buildx imagetools inspect "$image" --format '{{json .Manifest}}' | jq -er .digest)
            echo "digest$variant=$digest" >>"$GITHUB_OUTPUT"
          done
      # Other repositories can attest only on Enterprise Cloud.
      - if: github.event.repository.visibility == 'public'
        uses: actions/attest@v4
        with:
          subject-name: ${{ steps.index.outputs.name }}
          subject-digest: ${{ steps.index.outputs.digest }}
          push-to-registry: true
      - if: github.event.repository.visibility == 'public'
        uses: actions/attest@v4
        with:
          subject-name: ${{ steps.index.outputs.name }}
          subject-digest: ${{ steps.index.outputs.digest-slim }}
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
