# A server that is running at a URL. Save as mcpbr.yaml.
mcp_server:
  url: https://mcp.example.com/mcp
  headers:
    Authorization: Bearer ${SERVICE_TOKEN}
model: sonnet
scenarios: [scenarios/*.yaml]
