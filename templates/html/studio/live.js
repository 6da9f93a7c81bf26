// Starting a run, and watching its trace arrive.
let chosenTrial = "";
let timer;
const drawn = new Map();

// Redraws only what changed, so that focus and selection last.
function redraw(place, data, draw) {
  const content = JSON.stringify(data);
  if (drawn.get(place) !== content) fill(one(place), draw());
  drawn.set(place, content);
}

function trialButton(trial, shown) {
  const arm = trial.arm === "baseline" && el("span.quiet", "no server");
  const chip = set(el(`i.chip.${trial.outcome}`), { role: "img", ariaLabel: trial.outcome });
  const onclick = async () => {
    chosenTrial = trial.id;
    await watch();
    one("#trials [aria-pressed=true]")?.focus();
  };
  return set(el("button", chip, el("code", trial.task), arm), { onclick, ariaPressed: trial.id === shown.id });
}

function growingWaterfall(rows) {
  const wasOpen = all("#trace .step").map((each) => each.open);
  const trace = waterfall(rows);
  all(".step", trace).forEach((each, index) => (each.open = Boolean(wasOpen[index])));
  return trace;
}

function scenarioButton(run, folder) {
  const button = el("button", "Make a scenario of this trial");
  const make = async () => {
    await saveDrafts();
    const known = files.map((file) => file.path);
    const reply = await api("POST", "scenarios", { config, run, folder });
    takeFiles(reply);
    picker.value = files.find((file) => !known.includes(file.path))?.path ?? picker.value;
    showFile();
    fill(one("#saved"), prose(reply.said));
  };
  return el("p", set(button, { onclick: () => attempt(button, "#refusal", make) }));
}

function show({ running, status, verdict, run, trials, shown }) {
  one("#run").hidden = running;
  one("#stop").hidden = !running;
  const report = run && set(el("a", "Open the report"), { href: address(`/runs/${encodeURIComponent(run)}`) });
  redraw("#status", [status, run], () => [verdict && el(`span.tag.${verdict}`, verdict), " ", prose(status), " ", report]);
  if (run && !all("#reference option").some((option) => option.value === run)) {
    one("#reference option").after(set(el("option", `Against ${run} (${verdict})`), { value: run }));
  }
  redraw("#trials", [trials, shown?.id], () => trials.map((trial) => trialButton(trial, shown)));
  const result = shown?.result;
  redraw("#result", [result, run, shown?.folder], () => [
    result && (scorecard(result.scorecard) || el("p", prose(result.reason))),
    run && shown?.folder && scenarioButton(run, shown.folder),
  ]);
  redraw("#trace", shown?.rows, () => shown?.rows.length > 0 && growingWaterfall(shown.rows));
}

async function watch() {
  try {
    const state = await api("GET", `live?trial=${chosenTrial}`);
    if (state && (state.running || state.config === config)) show(state);
    clearTimeout(timer);
    if (state?.running) timer = setTimeout(watch, 300);
  } catch (error) {
    complain("#status", error);
  }
}

one("#run").addEventListener("click", () =>
  attempt(one("#run"), "#refusal", async () => {
    await saveDrafts();
    const scenarios = [one("#scenario").value].filter(Boolean);
    chosenTrial = "";
    show(await api("POST", "live", { config, scenarios, reference: one("#reference").value || null }));
    await watch();
  }),
);
one("#stop").addEventListener("click", () => attempt(one("#stop"), "#refusal", () => api("DELETE", "live")));
watch();
