// What all of the studio's pages share: the API, and adding or checking a server.
const token = new URLSearchParams(location.search).get("token");
const { config } = one("main").dataset;
const address = (path, query) => `${path}?${new URLSearchParams({ ...query, token })}`;

async function api(method, path, body) {
  const request = { method, headers: { Authorization: `Bearer ${token}` }, body: body && JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The studio does not answer; start it again.");
  });
  const data = await response.json().catch(() => ({ error: "The studio failed; its terminal has the details." }));
  if (!response.ok) throw set(new Error(data.error), { log: data.log });
  return data;
}

function complain(place, { message, log }) {
  fill(one(place), message && el("p.refusal", prose(message)), log && el("pre", log));
}

// Do `work` with `button` at rest, and say in `place` why it failed.
async function attempt(button, place, work) {
  button.disabled = true;
  complain(place, {});
  try {
    await work();
  } catch (error) {
    complain(place, error);
  }
  button.disabled = false;
}

one("#add")?.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(one("#add button"), "#refusal", async () => {
    const added = await api("POST", "servers", Object.fromEntries(new FormData(event.target)));
    location.assign(`${address("/", added)}#start`);
  });
});
