// The what-if panel. It reads and writes nothing outside its own section.
const panel = document.querySelector("[data-panel]");
if (!panel) return;
const { data, affixes, hasCents, priceIsCharged, recommended, audited } = JSON.parse(document.getElementById("explorer").textContent);
const form = panel.querySelector("form");
const field = (name) => form.elements.namedItem(name);
const out = (name) => panel.querySelector(`[data-out="${name}"]`);
const rows = all("tbody tr", out("board"));
// By a model's place: its threshold as it was typed.
const pinned = new Map();
const chosen = () => +field("model").value;
const toCents = (value) => written(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const showsCents = (value) => hasCents && value >= 0.1 && value < 100 && Math.abs(value - Math.round(value)) > 1e-9;
const money = (value) => signed(value, affixes, (size) => (showsCents(size) ? toCents(size) : plain(hasCents || size < 10 ? size : Math.round(size))));
const tidy = (value) => +value.toPrecision(12);
const nameOf = (term) => `${term.side}.${term.outcome}`;
const perUnit = data.budget_key === "share" ? 100 : 1;
const actingCosts = data.terms.filter((term) => term.side === "costs" && isActed(term));
const priceFollowsCosts = field("price") && !data.holds_decisions && priceIsCharged && data.costs_vary && actingCosts.every((term) => !term.column);

// The settings in the form, and a sentence for each field that cannot be read.
function readForm() {
  const faults = [];
  all("input[type=text]", form).forEach((input) => input.removeAttribute("aria-invalid"));
  const read = (input, text, [low, high] = [-LARGEST, LARGEST], label = input.ariaLabel) => {
    const value = typedNumber(text);
    if (value >= low && value <= high) return value;
    input?.setAttribute("aria-invalid", "true");
    const range = high < LARGEST ? `from ${low} to ${high}` : `of ${low > 0 ? "more than 0" : "0 or more"}`;
    faults.push(`${label}: type a number ${low > -LARGEST ? range : `such as ${written(1234.5)}`}.`);
  };
  const number = (name, range) => read(field(name), field(name).value, range);
  const terms = data.terms.map((term) => ({ ...term, times: number(nameOf(term)) }));
  const price = field("price") ? number("price", [Number.MIN_VALUE, LARGEST]) : 1;
  const thresholds = new Map();
  pinned.forEach((text, place) => {
    const input = place === chosen() ? field("threshold") : null;
    thresholds.set(place, read(input, text, audited[place].isProbability ? [0, 1] : undefined, `Threshold of ${audited[place].label}`));
  });
  let budget = {};
  if (field("budget").value.trim() !== "") {
    const typed = data.presets.length ? +field("budget").value : number("budget", [0, perUnit === 100 ? 100 : LARGEST]);
    budget = budgetOf(typed, price);
  }
  return { terms, price, thresholds, budget, faults };
}

function budgetOf(typed, price) {
  const value = data.budget_key === "actions" ? Math.floor(typed) : tidy(typed / perUnit);
  // A preset is a number of actions, so another price changes what it takes and not how far it goes.
  if (data.presets.length) return { value: tidy((value * price) / (data.per_action ?? 1)), preset: field("budget").selectedIndex - 1 };
  const actions = Math.floor(value / price + 1e-9);
  return { value, share: data.budget_key === "share" ? value : Math.min(1, actions / data.population) };
}

// The lines of a spec that differ from the audit's.
function changedLines({ terms, price, thresholds, budget }) {
  const quoted = (name) => JSON.stringify(name);
  const lines = [];
  for (const side of terms.some((term, place) => term.times !== data.terms[place].times) ? ["costs", "benefits"] : []) {
    const priced = terms.filter((term) => term.side === side && (term.times || term.column));
    const factors = ({ other_columns: others, times }) => (others.length ? `[${[...others.map(quoted), times].join(", ")}]` : times);
    const entry = (term) => `${term.outcome}: ${term.column ? `{column: ${quoted(term.column)}, times: ${factors(term)}}` : term.times}`;
    lines.push(`${side}: {${priced.map(entry).join(", ") || "tp: 0"}}`);
  }
  if (budget.value === undefined) {
    if (data.budget !== null) lines.push(data.needs_budget ? "budget: {share: 1}" : "budget: null");
  } else if (budget.value !== data.budget || price !== (data.per_action ?? 1)) {
    const each = data.budget_key === "total" ? `, per_action: ${price}` : "";
    lines.push(`budget: {${data.budget_key}: ${budget.value}${each}${data.per_day ? ", per: day" : ""}}`);
  }
  if (thresholds.size) lines.push("models:  # add to what each has");
  thresholds.forEach((threshold, place) => lines.push(`  ${quoted(data.models[place].name)}: {threshold: ${threshold}}`));
  return lines;
}

function show(element, value, text) {
  element.textContent = text;
  element.dataset.value = value;
}

function inWords(limits, model) {
  if (limits.some((limit) => limit !== limits[0])) return "by fold";
  if (Math.abs(limits[0]) >= Number.MAX_VALUE) return limits[0] > 0 ? "nobody" : "everybody";
  return written(model.sign * limits[0], { maximumSignificantDigits: 4 });
}

// Each model's decision under these settings, with its money over the population.
function outcomes({ terms, thresholds: typed, budget }) {
  return data.models.map((model, place) => {
    const limits = typed.has(place) ? model.parts.map(() => model.sign * typed.get(place)) : thresholds(model, terms, data.costs_vary);
    const result = decide(model, terms, limits, budget);
    const scale = data.population / result.total;
    const values = { gain: result.gain * scale, profit: result.profit * scale, share: (result.tp + result.fp) / result.total };
    const cut = result.cut === undefined ? inWords(limits, model) : inWords([result.cut], model);
    const stop = data.holds_decisions ? audited[place].printed.cut : cut;
    const printed = { gain: money(values.gain), profit: money(values.profit), share: percent(values.share), cut: audited[place].ranks ? stop : "" };
    return { ...result, place, limits, scale, values, printed, bound: boundOf(model, terms, typed.has(place)) * scale };
  });
}

// The sentence on who leads, and the leader's place if one can be named.
function leadOf(results) {
  // As in the audit, a tie goes to the simpler choice.
  const rounded = (each) => +each.gain.toPrecision(11);
  const allowed = results.filter((each) => !audited[each.place].isRuledOut);
  const [first, ...others] = allowed.sort((a, b) => rounded(b) - rounded(a) || audited[a.place].ranks - audited[b.place].ranks);
  const label = (each) => audited[each.place].label;
  const leadOver = (other) => first.values.gain - other.values.gain;
  const opening = `On ${out("sentence").dataset.set},`;
  if (!first) return { text: "Other prices do not help: nothing meets the requirement." };
  if (!others.length) return { place: first.place, text: `${opening} ${label(first)} would gain ${money(first.values.gain)}. Nothing else meets the requirement.` };
  const near = others.find((other) => leadOver(other) < first.bound + other.bound);
  if (near) return { text: `${opening} ${label(first)} and ${label(near)} are closer than this panel can tell apart.` };
  const lead = leadOver(others[0]) > 1e-9 * Math.abs(first.values.gain) ? `${money(leadOver(others[0]))} ahead of` : "level with";
  return { place: first.place, text: `${opening} ${label(first)} would lead with ${money(first.values.gain)}, ${lead} ${label(others[0])}.` };
}

function showBoard(results, leader, isAsAudited) {
  results.forEach((result, place) => {
    const [, gain, change, profit, share, cut] = rows[place].cells;
    const { values, printed } = isAsAudited ? audited[place] : result;
    Object.entries({ gain, profit, share }).forEach(([name, cell]) => show(cell, values[name], printed[name]));
    cut.textContent = audited[place].ranks ? printed.cut : "";
    const moved = values.gain - audited[place].values.gain;
    change.textContent = Math.abs(moved) <= 1e-9 * Math.abs(values.gain) ? "same" : (moved > 0 ? "+" : "") + money(moved);
    rows[place].classList.toggle("chosen", place === leader);
  });
}

function showChosen(result, budget) {
  const model = data.models[result.place];
  const { label, canPin } = audited[result.place];
  const { scores } = model.parts[0];
  out("name").textContent = label;
  ["tp", "fp", "fn", "tn"].forEach((cell) => show(out(cell), result[cell], plain(Math.abs(result[cell]) * result.scale)));
  Object.assign(field("threshold-slider"), { max: scores.length - 1, value: scores.filter((score) => score < result.limits[0]).length, disabled: !canPin });
  Object.assign(field("threshold"), { placeholder: inWords(result.limits, model), disabled: !canPin });
  if (field("budget-slider")) field("budget-slider").value = 200 * (budget.share ?? 1);
}

function update() {
  const settings = readForm();
  const { falseAlarm, miss } = regrets(settings.terms);
  if (Math.max(falseAlarm, miss) < 0) settings.faults.push("Both kinds of mistake would pay better than the right decisions. Check the amounts.");
  out("results").hidden = settings.faults.length > 0;
  if (out("results").hidden) return void (out("sentence").textContent = settings.faults.join(" "));

  const lines = changedLines(settings);
  const results = outcomes(settings);
  const asAudited = { place: data.models.findIndex((model) => model.name === recommended), text: `As audited: ${out("sentence").dataset.headline}` };
  const lead = lines.length ? leadOf(results) : asAudited;
  const takes = settings.budget.preset >= 0 && settings.price !== (data.per_action ?? 1) ? ` At this price, that many actions take ${money(settings.budget.value)}.` : "";
  const bound = lines.length ? Math.max(...results.map((each) => each.bound)) : 0;
  out("sentence").textContent = lead.text + takes;
  out("yaml").textContent = lines.join("\n") || "# Nothing is changed.";
  show(out("bound"), bound, bound ? `The rankings here are thinned or their amounts averaged, so a gain can be off by up to ${money(bound)}.` : "Nothing is lost to thinning in these figures.");
  showBoard(results, lead.place, !lines.length);
  showChosen(results[chosen()], settings.budget);
  drawChart(results, settings.budget);
}

// The price of an action is the part that the two costs of acting share, so each follows the other.
function followPrice(changed) {
  const risen = (name, from) => typedNumber(field(name).value) - from;
  if (changed === "price") {
    const rise = risen("price", data.per_action);
    if (!Number.isNaN(rise)) actingCosts.forEach((term) => (field(nameOf(term)).value = asTyped(tidy(term.times + rise))));
  } else if (actingCosts.some((term) => nameOf(term) === changed)) {
    const [first, second] = actingCosts.map((term) => risen(nameOf(term), term.times));
    const shared = first * second > 0 ? Math.sign(first) * Math.min(Math.abs(first), Math.abs(second)) : 0;
    field("price").value = asTyped(tidy(data.per_action + shared));
  }
}

function onInput({ target: { name, value } }) {
  const model = data.models[chosen()];
  const price = field("price") ? typedNumber(field("price").value) || data.per_action : 1;
  const whole = data.budget_key === "share" ? 100 : data.population * price;
  if (priceFollowsCosts) followPrice(name);
  if (name === "budget-slider") field("budget").value = asTyped(tidy((whole * value) / 200));
  if (name === "threshold-slider") field("threshold").value = asTyped(model.sign * model.parts[0].scores.at(-1 - value));
  if (name === "model") field("threshold").value = pinned.get(chosen()) ?? "";
  if (field("threshold").value.trim() === "") pinned.delete(chosen());
  else pinned.set(chosen(), field("threshold").value);
  update();
}

data.terms.forEach((term) => (field(nameOf(term)).defaultValue = asTyped(term.times)));
if (field("price")) field("price").defaultValue = asTyped(data.per_action);
if (!data.presets.length && data.budget !== null) field("budget").defaultValue = asTyped(tidy(data.budget * perUnit));
form.addEventListener("input", onInput);
form.addEventListener("reset", () => {
  pinned.clear();
  // The fields go back to their defaults only after this event.
  setTimeout(update);
});
form.addEventListener("submit", (event) => event.preventDefault());
// On coming back, a browser may refill the fields with no event.
addEventListener("pageshow", () => setTimeout(() => onInput({ target: {} })));
form.reset();
panel.hidden = false;
update();
