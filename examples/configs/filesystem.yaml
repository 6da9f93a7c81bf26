# A published server on SWE-bench. Save as mcpbr.yaml.
mcp_server:
  command: npx
  args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "{workdir}"]
model: sonnet
benchmark: swe-bench
dataset: SWE-bench/SWE-bench_Lite
sample_size: 6
budget: 25
