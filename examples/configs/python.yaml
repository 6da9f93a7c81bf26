# A server in Python. Save as mcpbr.yaml.
mcp_server:
  build: uv sync --locked
  command: .venv/bin/python
  args: [-m, my_server]
model: sonnet
scenarios: [scenarios/*.yaml]
