# A server in Node or TypeScript. Save as mcpbr.yaml.
mcp_server:
  build: npm ci && npm run build
  command: node
  args: [dist/index.js]
model: sonnet
scenarios: [scenarios/*.yaml]
