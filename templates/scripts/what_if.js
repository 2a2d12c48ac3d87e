// The what-if panel. It reads and writes nothing outside its own section.
const panel = document.querySelector("[data-panel]");
if (!panel) return;
const { data, affixes } = JSON.parse(document.getElementById("explorer").textContent);
const form = panel.querySelector("form");
const field = (name) => form.elements.namedItem(name);
const out = (name) => panel.querySelector(`[data-out="${name}"]`);
const rows = all("tbody tr", out("board"));
const pinned = new Map();
const chosen = () => data.models[field("model").value];
const toCents = (value) => written(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const amount = (value) => (value >= 0.1 && value < 100 && Math.abs(value - Math.round(value)) > 1e-9 ? toCents(value) : plain(value));
const money = (value) => signed(value, affixes, amount);
const wholeBudget = { share: 100, actions: data.population, total: data.population * data.per_action }[data.budget_key];

function readBudget() {
  if (field("budget").value === "") return {};
  const typed = Math.max(0, +field("budget").value);
  const value = { share: Math.min(1, +(typed / 100).toPrecision(12)), actions: Math.floor(typed), total: typed }[data.budget_key];
  if (data.presets.length) return { value, preset: field("budget").selectedIndex - 1 };
  const actions = Math.floor(value / (data.per_action ?? 1) + 1e-9);
  return { value, share: data.budget_key === "share" ? value : Math.min(1, actions / data.population) };
}

function yaml(terms, budget) {
  const quoted = (name) => JSON.stringify(name);
  const lines = [];
  for (const side of terms.some((term, place) => term.times !== data.terms[place].times) ? ["costs", "benefits"] : []) {
    const priced = terms.filter((term) => term.side === side && (term.times || term.column));
    const entry = ({ outcome, column, times }) => `${outcome}: ${column ? `{column: ${quoted(column)}, times: ${times}}` : times}`;
    lines.push(`${side}: {${priced.map(entry).join(", ") || "tp: 0"}}`);
  }
  if ((budget.value ?? null) !== data.budget) {
    const price = data.budget_key === "total" ? `, per_action: ${data.per_action}` : "";
    lines.push(budget.value === undefined ? "budget: null" : `budget: {${data.budget_key}: ${budget.value}${price}${data.per_day ? ", per: day" : ""}}`);
  }
  if (pinned.size) lines.push("models:  # add to what each has");
  pinned.forEach((threshold, model) => lines.push(`  ${quoted(model.name)}: {threshold: ${threshold}}`));
  return lines.join("\n") || "# Nothing is changed.";
}

function drawChart(results, budget) {
  const add = (tag, attributes, text = "") => {
    const element = document.createElementNS(out("chart").namespaceURI, tag);
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    element.textContent = text;
    out("chart").append(element);
  };
  const stops = results.map((each) => each.gain / each.total);
  const heights = results.flatMap((each) => each.curve.map(([, gain]) => gain));
  const highest = Math.max(...heights, ...stops);
  const lowest = Math.min(highest > 0 ? Math.max(Math.min(...heights), -0.4 * highest) : Math.min(...heights), ...stops);
  const [low, high] = [lowest * data.population, highest * data.population || (lowest ? 0 : 1)];
  const x = (share) => 66 + 590 * share;
  const y = (gain) => 192 - (176 * (gain - low)) / (high - low);
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= 5);
  const muted = { fill: "#5B6470" };
  out("chart").replaceChildren();
  for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
    const label = signed(tick * step, affixes, (value) => written(value, { notation: "compact", maximumSignificantDigits: 3 }));
    add("path", { d: `M66,${y(tick * step)}h590`, stroke: tick ? "#E8EBEE" : "#B4BBC3" });
    add("text", { x: 60, y: y(tick * step) + 4, "text-anchor": "end", ...muted }, label);
  }
  for (let tenth = 0; tenth <= 10; tenth++) add("text", { x: x(tenth / 10), y: 207, "text-anchor": "middle", ...muted }, percent(tenth / 10));
  add("text", { x: x(0.5), y: 224, "text-anchor": "middle", ...muted }, "Share acted on, best scores first");
  if (budget.share !== undefined) {
    add("path", { d: `M${x(budget.share)},16V192`, stroke: "#1B2430" });
    add("text", { x: Math.min(x(budget.share), 635), y: 11, "text-anchor": "middle", "font-weight": 600 }, `Budget: ${percent(budget.share)}`);
  }
  const floor = y(low);
  results.slice(0, -1).forEach(({ curve }, place) => {
    const points = curve.map(([share, gain]) => [x(share), y(gain * data.population)]);
    // A line that leaves by the bottom is cut there.
    const visible = ([across, down], at) => {
      const [before, after] = [points[at - 1], points[at + 1]].map((other) =>
        other && other[1] <= floor ? `${across + ((other[0] - across) * (down - floor)) / (down - other[1])},${floor}` : "");
      return down <= floor ? `${at ? "L" : "M"}${across},${down}` : (before && `L${before}`) + (after && `M${after}`);
    };
    const { colour, dash } = rows[place].dataset;
    add("path", { d: points.map(visible).join(""), fill: "none", stroke: colour, "stroke-dasharray": dash, "stroke-width": 1.8, "data-tip": data.models[place].name });
  });
  results.slice(0, -2).forEach(({ tp, fp, total, gain }, place) => {
    const tip = `${data.models[place].name}: ${money((gain / total) * data.population)}`;
    add("circle", { cx: x((tp + fp) / total), cy: y((gain / total) * data.population), r: 5, fill: rows[place].dataset.colour, stroke: "#1B2430", "data-tip": tip });
  });
}

function show(element, value, write) {
  element.textContent = write(value);
  element.dataset.value = value;
}

function inWords(limits, model) {
  if (limits.some((limit) => limit !== limits[0])) return "by fold";
  if (Math.abs(limits[0]) >= Number.MAX_VALUE) return limits[0] > 0 ? "nobody" : "everybody";
  return written(model.sign * limits[0], { maximumSignificantDigits: 4 });
}

function update() {
  const terms = data.terms.map((term) => ({ ...term, times: +field(`${term.side}.${term.outcome}`).value }));
  const { falseAlarm, miss } = regrets(terms);
  const budget = readBudget();
  out("results").hidden = Math.max(falseAlarm, miss) < 0;
  if (out("results").hidden) return void (out("sentence").textContent = "Both kinds of mistake would pay better than the right decisions. Check the amounts.");
  const limits = data.models.map((model) => (pinned.has(model) ? model.parts.map(() => model.sign * pinned.get(model)) : thresholds(model, terms, data.costs_vary)));
  const results = data.models.map((model, place) => decide(model, terms, limits[place], budget));
  const scale = data.population / results[0].total;
  // As in the audit, a tie goes to the simpler choice.
  const order = [...results.keys()].sort((a, b) => +results[b].gain.toPrecision(11) - +results[a].gain.toPrecision(11) || (Math.max(a, b) >= results.length - 2 ? b - a : a - b));
  results.forEach(({ gain, profit, tp, fp, total }, place) => {
    const [, gainCell, changeCell, profitCell, shareCell, thresholdCell] = rows[place].cells;
    const change = gain * scale - rows[place].dataset.audited;
    show(gainCell, gain * scale, money);
    show(profitCell, profit * scale, money);
    show(shareCell, (tp + fp) / total, percent);
    changeCell.textContent = Math.abs(change) <= 1e-9 * Math.abs(gain * scale) ? "same" : (change > 0 ? "+" : "") + money(change);
    thresholdCell.textContent = inWords(limits[place], data.models[place]);
    rows[place].classList.toggle("chosen", place === order[0]);
  });
  const [first, second] = order.map((place) => ({ name: data.models[place].name, gain: results[place].gain * scale }));
  const lead = first.gain - second.gain > 1e-9 * Math.abs(first.gain) ? `${money(first.gain - second.gain)} ahead of` : "level with";
  out("sentence").textContent = `On ${out("sentence").dataset.set}, ${first.name} would lead with ${money(first.gain)}, ${lead} ${second.name}.`;
  const place = +field("model").value;
  out("name").textContent = chosen().name;
  ["tp", "fp", "fn", "tn"].forEach((cell) => show(out(cell), results[place][cell], (value) => written(Math.abs(value), { maximumFractionDigits: 1 })));
  out("yaml").textContent = yaml(terms, budget);
  if (out("bound") && terms.every((term) => !term.column)) {
    out("bound").textContent = ` and gains by ${money(data.coarseness * scale * (Math.abs(falseAlarm) + Math.abs(miss)))}`;
  }
  drawChart(results, budget);
  const { scores } = chosen().parts[0];
  Object.assign(field("threshold-slider"), { max: scores.length - 1, value: scores.filter((score) => score < limits[place][0]).length });
  field("threshold").placeholder = inWords(limits[place], chosen());
  if (field("budget-slider")) field("budget-slider").value = 200 * (budget.share ?? 1);
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "budget-slider") field("budget").value = +((wholeBudget * target.value) / 200).toPrecision(12);
  if (target.name === "threshold-slider") field("threshold").value = chosen().sign * chosen().parts[0].scores.at(-1 - target.value);
  if (target.name === "model") field("threshold").value = pinned.get(chosen()) ?? "";
  if (field("threshold").value === "") pinned.delete(chosen());
  else pinned.set(chosen(), +field("threshold").value);
  update();
});
form.addEventListener("reset", () => {
  pinned.clear();
  // The fields go back to their defaults only after this event.
  setTimeout(update);
});
form.addEventListener("submit", (event) => event.preventDefault());
form.reset();
panel.hidden = false;
update();
