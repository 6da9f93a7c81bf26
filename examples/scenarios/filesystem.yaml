# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  command: npx
  args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "{workdir}"]
scenarios: [packs/filesystem.yaml]
budget: 2
