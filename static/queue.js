// Keys for the triage queue. Its actions are buttons with data-key, which keys.js presses.
const queue = document.querySelector("#queue");
if (queue) {
  const rows = [...queue.querySelectorAll("[data-row]")];
  const boxOf = (row) => row?.querySelector("input[name=problem]");
  const focusedRow = () => document.activeElement.closest("[data-row]");
  const focus = (place) => rows[Math.max(0, Math.min(place, rows.length - 1))].querySelector(".name").focus();

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (isTyping || event.metaKey || event.ctrlKey || event.altKey) return;
    const step = { j: 1, k: -1 }[event.key];
    if (step) focus(rows.indexOf(focusedRow()) + step);
    if (event.key === "x") boxOf(focusedRow())?.click();
  });
  queue.addEventListener("submit", () => {
    const row = focusedRow();
    if (row && !queue.querySelector("input[name=problem]:checked")) boxOf(row).checked = true;
    if (row) sessionStorage.setItem("queue-place", rows.indexOf(row));
  });
  queue.querySelector("[data-tick-all]")?.addEventListener("change", (event) => {
    for (const row of rows) boxOf(row).checked = event.target.checked;
  });
  // Enter on a tick box would press the first action.
  queue.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });

  // After an action, go on from the same place in the list.
  const place = sessionStorage.getItem("queue-place");
  sessionStorage.removeItem("queue-place");
  if (place !== null) focus(Number(place));
}
