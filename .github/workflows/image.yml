# Publishes the image that action.yml pulls, once it has run the demo.
name: Image

on:
  release:
    types: [published]

permissions:
  contents: read

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: scripts/demo
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          eval "$(scripts/engine env)"
          version=$(python -c 'import mcpbr_action; print(mcpbr_action.__version__)')
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The release must be tagged v$version, the version in its source."
            exit 1
          fi
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag "$MCPBR_ACTION_IMAGE" "$image"
          docker push "$image"
