# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  command: npx
  args: [-y, "@modelcontextprotocol/server-memory@2026.8.31"]
  env: {MEMORY_FILE_PATH: "{workdir}/memory.jsonl"}
scenarios: [packs/memory.yaml]
budget: 2
