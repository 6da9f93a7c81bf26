# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  command: uvx
  # Later releases of GitPython need Git 2.52.
  args: [--with, "gitpython<3.2", mcp-server-git==2026.10.19, --repository, "{workdir}"]
scenarios: [packs/git.yaml]
budget: 2
