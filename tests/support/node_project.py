"""A Node server that has to be built, in projects that install with no network."""

import json

SERVER = """\
const tools = [{
  name: "NAME",
  description: "Returns the title of every note in the notebook, newest first.",
  inputSchema: {type: "object", properties: {}},
  annotations: {readOnlyHint: true},
}];
const serverInfo = {name: "notes", version: "1"};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  const result = {
    initialize: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo},
    ping: {},
    "tools/list": {tools},
    "tools/call": params?.name === tools[0].name && {content: [{type: "text", text: TEXT}]},
  }[method];
  const reply = result ? {result} : {error: {code: params?.name ? -32602 : -32601, message: "Unknown"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...reply}));
});
"""
BUILD = {"build": "mkdir -p dist && cp src/index.js dist/"}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def source(tool="list_notes", text='"Shopping"'):
    return SERVER.replace("NAME", tool).replace("TEXT", text)


def single_server(root):
    package = {"name": "notes", "version": "1.0.0"}
    return write(
        root,
        {
            ".gitignore": "dist\nnode_modules\nmcpbr-results\n",
            "package.json": package | {"scripts": BUILD},
            "package-lock.json": package | {"lockfileVersion": 3, "packages": {"": package}},
            "src/index.js": source(),
        },
    )


def workspace(root, *servers):
    """Each server needs `lib/words` to be built first. The caller makes the lock file."""
    files = {
        ".gitignore": "dist\nnode_modules\nmcpbr-results\n",
        ".npmrc": "offline=true\naudit=false\nlink-workspace-packages=true\n",
        "package.json": {"name": "all", "private": True, "workspaces": ["servers/*", "lib/*"]},
        "lib/words/package.json": {"name": "words", "version": "1.0.0", "main": "dist", "scripts": BUILD},
        "lib/words/src/index.js": 'exports.title = "Shopping";',
    }
    for name in servers:
        files[f"servers/{name}/package.json"] = {
            "name": name,
            "version": "1.0.0",
            "dependencies": {"words": "1.0.0"},
            "scripts": {"build": f"node -e 'require(\"words\")' && {BUILD['build']}"},
        }
        files[f"servers/{name}/src/index.js"] = source(f"list_{name}", 'require("words").title')
    return write(root, files)
