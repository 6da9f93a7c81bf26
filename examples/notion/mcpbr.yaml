# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  command: npx
  args: [-y, "@notionhq/notion-mcp-server@2.5.2"]
  env: {NOTION_TOKEN: "${NOTION_TOKEN}"} # only `record` needs it
  upstream: recordings
scenarios: [scenarios.yaml]
budget: 2
