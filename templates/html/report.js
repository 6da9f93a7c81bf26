// The grid: its filters, its keys, and the trial that is open under a task.
const tasks = all("tr.task");
const search = one("#search");
const chipOf = (key) => all("[data-trial]").find((chip) => chip.dataset.trial === key);
let openChip = null;

function closeTrial() {
  one("tr.opened")?.remove();
  openChip?.removeAttribute("aria-expanded");
  openChip = null;
}

function leaveTrial() {
  openChip?.focus();
  closeTrial();
  history.replaceState(null, "", "#tasks");
}

async function openTrial(chip) {
  const task = chip.closest("tr");
  const others = all("[data-trial]", task).filter((each) => each !== chip);
  const view = await trialView(chip.dataset.trial, others.map((each) => [each.dataset.trial, each.title]), leaveTrial);
  closeTrial();
  openChip = set(chip, { ariaExpanded: "true" });
  task.after(el("tr.opened", set(el("td", view), { colSpan: task.cells.length })));
  view.focus({ preventScroll: true });
  (one(".first", view) ?? one("header", view)).scrollIntoView({ block: "nearest" });
  for (const mark of all("mark", view)) mark.parentNode.scrollTop = mark.offsetTop - mark.parentNode.offsetTop - 60;
}

function filter() {
  const { tag } = one(".filters [aria-pressed=true]").dataset;
  const words = search.value.trim().toLowerCase();
  for (const task of tasks) {
    const tagged = !tag || task.dataset.tags.split(",").includes(tag);
    task.hidden = !(tagged && task.cells[0].textContent.toLowerCase().includes(words));
  }
  if (openChip?.closest("tr").hidden) closeTrial();
  const shown = tasks.filter((task) => !task.hidden).length;
  fill(one("#showing"), shown < tasks.length && `${number(shown)} of ${plural(tasks.length, "task")}`);
}

function neighbour(chip, key) {
  const chips = all("[data-trial]", chip.closest("tr"));
  const across = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (across) return chips[chips.indexOf(chip) + across];
  const shown = tasks.filter((task) => !task.hidden && one("[data-trial]", task));
  const task = shown[shown.indexOf(chip.closest("tr")) + { ArrowUp: -1, ArrowDown: 1 }[key]];
  return task && one("[data-trial]", task);
}

function onKey(event) {
  const next = event.target.dataset.trial && neighbour(event.target, event.key);
  const target = next || (event.key === "/" && event.target !== search && search);
  if (target) {
    event.preventDefault();
    target.focus();
  } else if (event.key === "Escape" && openChip) leaveTrial();
}

function onClick({ target }) {
  const choice = target.closest("[data-tag]");
  if (choice) {
    for (const each of all("[data-tag]")) each.ariaPressed = each === choice;
    filter();
  } else if (target === openChip) leaveTrial();
  else if (target.dataset.trial) {
    history.replaceState(null, "", `#trial=${target.dataset.trial}`);
    openTrial(target);
  }
}

function follow(key) {
  const chip = chipOf(key);
  if (chip) openTrial(chip);
}

// The page may open far down, and the verdict's cause must stay in sight.
const remind = (changes) => (one("#reminder").hidden = changes.at(-1).isIntersecting);
new IntersectionObserver(remind, { rootMargin: "-64px 0px 0px" }).observe(one("h1"));

if (search) {
  const linked = () => location.hash.replace(/^#trial=/, "");
  search.addEventListener("input", filter);
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("hashchange", () => follow(linked()));
  follow(linked() || one("#tasks").dataset.opening);
}
