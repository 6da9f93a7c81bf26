mcp_server: {name: depot, command: python3, args: [server.py]}
model: claude-haiku-5-5
scenarios: [pack.yaml]
replay: {max_age_days: 10000}
