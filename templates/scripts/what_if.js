// The what-if panel. Every figure was worked out and written in Python, and is only looked up here.
const panel = document.querySelector("[data-panel]");
if (!panel) return;
const grid = JSON.parse(document.getElementById("what-if-grid").textContent);
const form = panel.querySelector("form");

function showFigures([amount, limit, threshold]) {
  const cells = grid.cells[amount][limit];
  all("tbody tr", panel).forEach((line, place) => {
    const isPinned = threshold > 0 && grid.options[place] === grid.pinnable;
    const [row, gain] = cells[isPinned ? grid.options.length + threshold - 1 : place];
    [gain, ...grid.rows[row]].forEach((text, column) => (line.cells[column + 1].textContent = text));
  });
}

function showSpec(chosen) {
  const writes = Object.assign({}, ...chosen.map((step, control) => grid.controls[control].steps[step].writes));
  const marked = (text) => Object.assign(document.createElement("mark"), { textContent: text });
  // Splitting at the slots leaves their numbers in the odd places.
  const filled = (text) =>
    text.split(/\ufdd0(\d+)\ufdd0/).flatMap((part, place) => (place % 2 === 0 ? part : part in writes ? marked(writes[part]) : filled(grid.as_written[part])));
  panel.querySelector("pre").replaceChildren(...filled(grid.spec));
}

function update() {
  const chosen = all("select", form).map((select) => select.selectedIndex);
  showFigures(chosen);
  showSpec(chosen);
}

form.addEventListener("input", update);
// The fields change only after these events, and on coming back a browser refills them with no other.
form.addEventListener("reset", () => setTimeout(update));
addEventListener("pageshow", () => setTimeout(update));
panel.hidden = false;
update();
