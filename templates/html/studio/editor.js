// The editor of a server's packs and config.
const [picker, editor] = [one("#file"), one("#text")];
const drafts = new Map();
let files = [];
const current = () => files.find((file) => file.path === picker.value);
const isStarter = (file) => !file.version && !drafts.has(file.path);

function showFile() {
  const file = current();
  editor.value = drafts.get(file.path) ?? (file.version ? file.text : editor.dataset.starter);
  editor.placeholder = "Check the server to get a starter pack from its tools, or write one here.";
  fill(one("#saved"), drafts.has(file.path) ? "Not saved" : isStarter(file) && editor.value ? "A starter, not saved" : "");
  complain("#refusal", { message: file.problem });
}

function offer(select, options) {
  const chosen = select.value;
  fill(select, options.map(([value, label]) => set(el("option", label), { value, selected: value === chosen })));
}

function takeFiles(reply) {
  files = reply.files;
  offer(picker, files.map(({ path }) => [path, path]));
  offer(one("#scenario"), [["", "All scenarios"], ...files.flatMap((file) => file.scenarios.map((id) => [id, id]))]);
  showFile();
}

async function saveDrafts() {
  if (isStarter(current()) && editor.value) drafts.set(picker.value, editor.value);
  for (const [path, text] of drafts) {
    const { version } = files.find((file) => file.path === path);
    const reply = await api("PUT", "files", { config, path, text, version });
    if (drafts.get(path) === text) drafts.delete(path);
    // Another file's draft keeps the version that it began from.
    const kept = (file) => file.path !== path && drafts.has(file.path) && files.find((old) => old.path === file.path);
    takeFiles({ files: reply.files.map((file) => kept(file) || file) });
    if (!drafts.has(picker.value)) fill(one("#saved"), "Saved");
  }
}

const save = () => attempt(one("#save"), "#refusal", saveDrafts);

function check() {
  attempt(one("#check"), "#check-refusal", async () => {
    if (drafts.size) await saveDrafts();
    fill(one("#check-refusal"), el("p.quiet", "Starting the server and checking it."));
    await api("POST", "check", { config });
    location.reload();
  });
}

editor.addEventListener("input", () => {
  drafts.set(picker.value, editor.value);
  fill(one("#saved"), "Not saved");
});
editor.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  save();
});
picker.addEventListener("change", showFile);
one("#save").addEventListener("click", save);
one("#check").addEventListener("click", check);
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

takeFiles({ files: JSON.parse(picker.dataset.files) });
if (location.hash === "#start") {
  history.replaceState(null, "", location.search);
  check();
}
