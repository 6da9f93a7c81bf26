// A to-do list that wraps a web API, with Node's own fetch and no package.
import { createInterface } from "node:readline";

if (!process.env.TODO_API_TOKEN) {
  console.error("Set the environment variable TODO_API_TOKEN.");
  process.exit(1);
}

async function api(method, path, body) {
  const headers = { authorization: `Bearer ${process.env.TODO_API_TOKEN}`, "content-type": "application/json" };
  const reply = await fetch(`https://api.todo.example${path}`, { method, headers, body: JSON.stringify(body) });
  return { content: [{ type: "text", text: (await reply.text()) || "Done." }], isError: !reply.ok };
}

const text = (description) => ({ type: "string", description });
const task = (id) => `/tasks/${encodeURIComponent(id)}`;
const tools = {
  get_task: {
    description: "Return one task of the list, with its title and labels.",
    properties: { id: text("The task's id.") },
    run: ({ id }) => api("GET", task(id)),
  },
  update_task: {
    description: "Change the title or the labels of one task of the list.",
    properties: { id: text("The task's id."), title: text("Its new title."), labels: text("Its labels, with commas.") },
    run: ({ id, title, labels }) => api("PATCH", task(id), { title, labels }),
  },
};

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "todo", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: Object.entries(tools).map(([name, { description, properties }]) => ({
      name,
      description,
      inputSchema: { type: "object", properties, required: ["id"] },
    })),
  }),
  "tools/call": ({ name, arguments: given }) =>
    tools[name] && typeof given?.id === "string"
      ? tools[name].run(given)
      : { content: [{ type: "text", text: "Call a listed tool, and give `id` as text." }], isError: true },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const unknown = { error: { code: -32601, message: "No such method." } };
  const answer = methods[method] ? { result: await methods[method](params) } : unknown;
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
