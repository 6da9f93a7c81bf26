# A server in its own image, for a toolchain that the runner image lacks. Save as mcpbr.yaml.
mcp_server:
  dockerfile: Dockerfile # or `image: NAME`, for one that is published
  command: /usr/local/bin/my-server # the image's entry point is not used
  args: [--stdio]
model: sonnet
scenarios: [scenarios/*.yaml]
