// The waterfall of a trial's steps, alone or beside another's. report/html/trace.py makes the rows.
const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
const price = (usd) => (usd === null ? "cost unknown" : usd > 0 && usd < 1e-4 ? "<$0.0001" : `$${usd.toFixed(4)}`);
const lengthOf = (rows) => rows.reduce((end, row) => Math.max(end, row.start + row.seconds || 0), 0.001);

function usage(row) {
  if (row.kind !== "model") return row.unfinished ? "no result" : row.error ? "error" : "";
  const cost = row.replayed ? "replayed" : price(row.cost);
  return `${number(row.input)} in, ${number(row.output)} out · ${cost}`;
}

function gist(row) {
  if (row.kind === "model" && !row.text) return row.calls.length ? `calls ${row.calls.join(", ")}` : "";
  const text = row.arguments ? `${row.arguments.slice(1, -1)} → ${row.text}` : row.text;
  return text.slice(0, 300);
}

// `text`, with the words between what it shares with `other` at either end marked.
function marked(text, other) {
  if (other === undefined || other === text) return text;
  const [words, others] = [text, other].map((each) => each.match(/[\p{L}\p{N}_.]+|[^]/gu) ?? []);
  const most = Math.min(words.length, others.length);
  let head = 0, tail = 0;
  while (head < most && words[head] === others[head]) head++;
  while (tail < most - head && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const part = (from, to) => words.slice(from, to).join("");
  return [part(0, head), el("mark", part(head, words.length - tail)), part(words.length - tail)];
}

// report/html/bundle.py puts the images in the page, as far as it has room.
function image(name) {
  const src = document.getElementById(`image-${name}`)?.textContent;
  if (!src) return el("p.quiet.small", "This page leaves an image out. The trial's transcript.json has it.");
  return set(el("img"), { src, alt: "An image in the tool's result" });
}

function stepBody(row, other) {
  const part = (title, key) => row[key] && [el("h4", title), el("pre", marked(row[key], other?.[key]))];
  if (row.arguments) {
    return [part("Arguments", "arguments"), part(row.error ? "Error" : "Result", "text"), row.images.map(image)];
  }
  const facts = row.kind === "model" && el("p.quiet.small", `${duration(row.seconds)} · ${usage(row)}`);
  const calls = row.calls?.length > 0 && [el("h4", "Calls"), el("pre", row.calls.join("\n"))];
  return [facts, part("Thinking", "thinking"), part("Message", "text"), calls];
}

function step(row, length, { other, open } = {}) {
  const timed = row.kind !== "user";
  const bar = timed && el("i");
  if (bar) set(bar.style, { left: `${(100 * row.start) / length}%`, width: `${(100 * row.seconds) / length}%` });
  const summary = el(
    "summary",
    el("span.what", el(row.arguments ? "code" : "span", row.name), gist(row)),
    el("span.figure.usage", usage(row)),
    el("span.track", bar),
    el("span.figure", timed && duration(row.seconds)),
  );
  const node = el(`details.step.${row.kind}.${row.error ? "broke" : ""}.${row.replayed ? "replayed" : ""}`, summary);
  // Bodies can be long, so each is made when it is first wanted.
  const addBody = () => node.children.length > 1 || node.append(el("div.body", stepBody(row, other)));
  node.addEventListener("toggle", addBody);
  if (open) addBody();
  return set(node, { open: Boolean(open) });
}

function waterfall(rows) {
  const length = lengthOf(rows);
  return el("div.trace", rows.map((row) => step(row, length)));
}

// The index of the first row at which two traces differ, or -1.
function firstDifference(left, right) {
  const content = (row) => row && JSON.stringify([row.name, row.arguments, row.text, row.error, row.calls]);
  const longer = left.length > right.length ? left : right;
  return longer.findIndex((_, index) => content(left[index]) !== content(right[index]));
}

// Two traces, opened at row `at`. `excerpts` are what differed where the rows cannot show it.
function sideBySide(titles, traces, at, excerpts) {
  const length = lengthOf(traces.flat());
  const line = (index) => {
    const rows = traces.map((rows) => rows[index]);
    const cells = rows.map((row, side) =>
      row ? step(row, length, index === at ? { other: rows[1 - side], open: true } : {}) : el("div"),
    );
    for (const cell of cells) cell.addEventListener("toggle", () => cells.forEach((each) => (each.open = cell.open)));
    return el(index === at ? "div.line.first" : "div.line", cells);
  };
  const lines = (from, to) => Array.from({ length: to - from }, (_, index) => line(from + index));
  const folded = at > 3 ? at - 1 : 0;
  const fold = folded > 0 && el("button.fold", `Show ${plural(folded, "earlier step")}`);
  fold && fold.addEventListener("click", () => {
    const earlier = lines(0, folded);
    fold.replaceWith(...earlier);
    one("summary", earlier[0]).focus();
  });
  const excerpt = (text, side) => el("div.excerpt", el("pre", text ? marked(text, excerpts.texts[1 - side]) : "(absent)"));
  const difference = excerpts && [el("div.marker", prose(excerpts.title)), el("div.line.first", excerpts.texts.map(excerpt))];
  return el(
    "div.trace",
    el("div.line.sides", titles.map((title) => el("div", title))),
    fold,
    lines(folded, Math.max(at, 0)),
    difference || el(at < 0 ? "div.marker.same" : "div.marker", at < 0 ? "The steps are the same" : "First difference"),
    lines(Math.max(at, 0), Math.max(...traces.map((rows) => rows.length))),
  );
}

function scorecard(scores) {
  const item = (score) => {
    const state = score.passed === null ? "skipped" : score.passed ? "passed" : "failed";
    const label = score.passed === null ? "does not apply" : state;
    const more = [score.weight !== 1 && `weight ${score.weight}`, score.where].filter(Boolean).join(" · ");
    return el(
      "li",
      set(el(`i.chip.${state}`), { role: "img", ariaLabel: label, title: label }),
      el("div", prose(score.name), " ", el("span.quiet.small", more), el("p.quiet.detail", prose(score.detail))),
    );
  };
  return scores.length > 0 && el("ul.scorecard", scores.map(item));
}
