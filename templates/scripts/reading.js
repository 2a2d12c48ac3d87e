// The contents list follows the reader, and charts get tooltips.
const contents = document.querySelector(".contents details");
const links = all(".contents li a");
const wide = matchMedia("(min-width: 1140px)");

function follow() {
  const atEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 2;
  const passed = links.filter((link) => atEnd || document.getElementById(link.hash.slice(1))?.getBoundingClientRect().top < 70);
  const current = passed.at(-1) ?? links[0];
  links.forEach((link) => (link === current ? link.setAttribute("aria-current", "true") : link.removeAttribute("aria-current")));
}

// What scrolls sideways says so, and must be reachable from the keyboard.
function fit() {
  all(".scroll-hint").forEach((hint) => hint.remove());
  for (const box of all(".table, figure")) {
    box.removeAttribute("tabindex");
    if (box.scrollWidth <= box.clientWidth + 1) continue;
    box.tabIndex = 0;
    box.after(Object.assign(document.createElement("p"), { className: "scroll-hint", textContent: "Scroll sideways for the rest →" }));
  }
}

if (contents) (wide.onchange = () => (contents.open = wide.matches))();
addEventListener("scroll", follow, { passive: true });
addEventListener("resize", fit);
addEventListener("load", fit);
follow();

const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true });
document.body.append(tooltip);

function onAxis({ title, limits: [low, high], log, share, affixes }, part) {
  const exact = log ? low * (high / low) ** part : low + part * (high - low);
  // Pixels hold about four digits of the axis.
  const step = log ? 1e-9 : 10 ** Math.floor(Math.log10((high - low) / 300));
  const value = Math.round(exact / step) * step;
  return `${title}: ${signed(value, affixes, share ? percent : plain)}`;
}

function nearestLine(svg, event) {
  let nearest = { distance: 24 };
  for (const line of all("[data-line]", svg)) {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(line.getScreenCTM().inverse());
    line.corners ??= [...line.getAttribute("d").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) => [+x, +y]);
    line.corners.forEach(([x, y], place) => {
      const [toX, toY] = line.corners[place + 1] ?? [x, y];
      const length = (toX - x) ** 2 + (toY - y) ** 2;
      const part = length && Math.min(1, Math.max(0, ((pointer.x - x) * (toX - x) + (pointer.y - y) * (toY - y)) / length));
      const at = { x: x + part * (toX - x), y: y + part * (toY - y) };
      const distance = Math.hypot(at.x - pointer.x, at.y - pointer.y);
      if (distance <= nearest.distance) nearest = { distance, line, ...at };
    });
  }
  if (!nearest.line) return "";
  const { x, y, size } = JSON.parse(svg.dataset.axes);
  return [nearest.line.dataset.line, onAxis(y, 1 - nearest.y / size[1]), onAxis(x, nearest.x / size[0])].join("\n");
}

function showTooltip(event) {
  const svg = event.target.closest?.("svg[data-axes]");
  tooltip.textContent = event.target.dataset?.tip ?? (svg ? nearestLine(svg, event) : "");
  tooltip.hidden = !tooltip.textContent;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.max(0, event.clientY - tooltip.offsetHeight - 10)}px`;
}

addEventListener("pointermove", showTooltip);
addEventListener("pointerdown", showTooltip);
addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });
