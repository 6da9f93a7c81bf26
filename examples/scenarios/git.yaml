# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  command: uvx
  args: [mcp-server-git==2026.10.19, --repository, "{workdir}"]
scenarios: [packs/git.yaml]
budget: 2
