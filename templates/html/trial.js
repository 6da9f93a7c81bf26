// One trial in full. report/html/bundle.py packs what is unpacked here.
const { here, reference: referenceName } = one("#tasks")?.dataset ?? {};

async function unpack(key) {
  const bytes = Uint8Array.from(atob(document.getElementById(key).textContent), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const titleOf = (trial) => `${{ mcp: here, control: "Before the change", baseline: "No server" }[trial.arm]}, trial ${trial.number}`;

function besideReference({ rows, reference, difference, ...trial }) {
  const titles = [titleOf(trial), referenceName];
  const excerpts = (what) => ({ title: `First difference: ${what}`, texts: [difference.now, difference.before] });
  const draw = (at, what) => sideBySide(titles, [rows, reference], at, what && excerpts(what));
  if (difference?.kind === "instructions") return draw(-1, "the server's instructions");
  if (difference?.kind === "definition") return draw(-1, `the definition of \`${difference.tool}\``);
  if (difference?.kind !== "result") return draw(firstDifference(rows, reference));
  const at = rows.findIndex((row) => row.step === difference.step && row.name === difference.tool);
  // The rows miss it if the trial began afresh, made its calls in another order, or had its text cut.
  const [now, before] = [rows[at], reference[at]];
  const visible = now && before?.name === now.name && before.arguments === now.arguments && before.text !== now.text;
  return draw(at, !visible && `the result of \`${difference.tool}\``);
}

async function traceOf(trial, beside) {
  if (trial.leftOut !== undefined) {
    return el("p.aside", "The transcript was left out of this page. It is in ", el("code", trial.leftOut), ".");
  }
  if (!trial.rows?.length) return el("p.quiet", "This trial has no transcript.");
  if (!beside) return waterfall(trial.rows);
  if (beside === "reference") return besideReference(trial);
  const other = await unpack(beside);
  if (!other.rows) return [el("p.aside", "This page has no transcript of the other trial."), waterfall(trial.rows)];
  return sideBySide([trial, other].map(titleOf), [trial.rows, other.rows], firstDifference(trial.rows, other.rows));
}

function fileView([name, text]) {
  const isPatch = name.endsWith(".diff");
  const line = (each) => el({ "+": "span.added", "-": "span.removed" }[each[0]] ?? "span", each);
  const content = el("pre", isPatch ? text.split(/(?<=\n)/).map(line) : text);
  return set(el("details.file", el("summary", el("code", name)), content), { open: isPatch });
}

// `others` are the task's other trials, as [key, label].
async function trialView(key, others, onClose) {
  const trial = await unpack(key);
  const choices = [...(trial.reference ? [["reference", referenceName]] : []), ["", "nothing"], ...others];
  const beside = el("select", choices.map(([value, label]) => set(el("option", label), { value })));
  const trace = el("div", await traceOf(trial, beside.value));
  beside.addEventListener("change", async () => fill(trace, await traceOf(trial, beside.value)));
  const header = el(
    "header",
    el("h3", titleOf(trial)),
    el(`span.tag.${trial.outcome}`, trial.outcome),
    el("span.quiet.small", trial.facts.join(" · ")),
    el("label.quiet.small", "Compare with ", beside),
    set(el("button", "Close"), { onclick: onClose }),
  );
  const view = el(
    "article.trial",
    header,
    trial.reason && !trial.scorecard.some((score) => score.passed === false) && el("p", prose(trial.reason)),
    scorecard(trial.scorecard),
    trace,
    trial.failing.length > 0 && [el("h3", "Failing tests"), el("pre", trial.failing.join("\n"))],
    trial.files?.map(fileView),
  );
  return set(view, { tabIndex: -1, ariaLabel: titleOf(trial) });
}
