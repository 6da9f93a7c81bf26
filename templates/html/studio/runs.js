// Choosing two runs to compare. The newest is listed first.
const ticked = () => all(".runs :checked").map((box) => box.value);

for (const event of ["change", "pageshow"]) {
  addEventListener(event, () => all("#compare").forEach((button) => (button.disabled = ticked().length !== 2)));
}
one("#compare")?.addEventListener("click", () => {
  const [later, reference] = ticked();
  location.assign(address(`/runs/${encodeURIComponent(later)}`, { reference }));
});
