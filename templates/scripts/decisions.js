// The audit's decisions, redone from running totals. results/details.py describes the data.
const sum = (values) => values.reduce((total, value) => total + value, 0);
const isPositive = (term) => term.outcome === "tp" || term.outcome === "fn";
const isActed = (term) => term.outcome === "tp" || term.outcome === "fp";
const earns = (term) => (term.side === "benefits" ? term.times : -term.times);
const actingEarns = (term) => (isActed(term) ? earns(term) : -earns(term));

function regrets(terms) {
  const of = (positive) => sum(terms.filter((term) => isPositive(term) === positive).map((term) => actingEarns(term) * term.mean));
  return { falseAlarm: -of(false), miss: of(true) };
}

// A rung is [tp, fp, ...amounts]. This gives the part of it that each term multiplies.
function bases(terms, rung) {
  let column = 2;
  return terms.map((term) => rung[term.column ? column++ : isPositive(term) ? 0 : 1]);
}

const rungOf = (ladder, place) => [ladder.tp[place], ladder.fp[place], ...ladder.amounts.map((each) => each[place])];
const added = (rungs) => rungs[0].map((_, field) => sum(rungs.map((rung) => rung[field])));
const gainOf = (terms, rung) => sum(bases(terms, rung).map((base, place) => base * actingEarns(terms[place])));

const gainsAlong = (terms, ladder) => ladder.tp.map((_, place) => gainOf(terms, rungOf(ladder, place)));

function cheapest(terms, ladder) {
  const gains = gainsAlong(terms, ladder);
  const highest = Math.max(...gains) - 1e-12 * Math.max(...gains.map(Math.abs));
  return ladder.scores[gains.findIndex((gain) => gain >= highest) - 1] ?? Infinity;
}

// The twin of ScoreMap.threshold in stats/score_map.py.
function fromMap(terms, { scores, log_odds: levels }) {
  const { falseAlarm, miss } = regrets(terms);
  const wanted = Math.log(falseAlarm / miss);
  if (wanted >= levels.at(-1)) return Infinity;
  if (wanted <= levels[0]) return -Infinity;
  const scoreAt = (level) => {
    const above = levels.findIndex((each) => each > level);
    if (above <= 0) return scores.at(above);
    return scores[above - 1] + ((level - levels[above - 1]) * (scores[above] - scores[above - 1])) / (levels[above] - levels[above - 1]);
  };
  const [low, exact, high] = [-0.02, 0, 0.02].map((change) => scoreAt(wanted + change));
  const shorter = Array.from({ length: 14 }, (_, more) => +exact.toPrecision(2 + more));
  return shorter.find((each) => low < each && each < high) ?? exact;
}

// The twins of tasks/binary/rules/. Each gives a threshold for each of the model's parts.
const RULES = {
  bayes(model, terms, costsVary) {
    if (!costsVary) return [model.threshold];
    const { falseAlarm, miss } = regrets(terms);
    const odds = Math.log(falseAlarm / miss) - model.prior_shift;
    if (model.logit) return [odds];
    const probability = model.prior_shift ? 1 / (1 + Math.exp(-odds)) : falseAlarm / (falseAlarm + miss);
    return [model.sign === 1 ? probability : +(probability - 1).toPrecision(15)];
  },
  tuned: (model, terms) => model.tuning.map((ladder, part) => (model.maps[part] ? fromMap(terms, model.maps[part]) : cheapest(terms, ladder))),
};

// A rule with no twin does not depend on the costs, so it keeps the audit's threshold.
function thresholds(model, terms, costsVary) {
  const each = (threshold) => model.parts.map(() => threshold);
  if (!Object.hasOwn(RULES, model.rule)) return each(model.threshold ?? Infinity);
  const { falseAlarm, miss } = regrets(terms);
  if (costsVary && Math.min(falseAlarm, miss) <= 0) return each(miss > falseAlarm ? -Infinity : Infinity);
  return RULES[model.rule](model, terms, costsVary);
}

// `share` limits the weight acted on; `preset` names a budget whose reach is already known.
function decide(model, terms, limits, { share = 1, preset = -1 }) {
  const { scores, tp } = model.parts[0];
  const whole = tp.map((_, place) => added(model.parts.map((part) => rungOf(part, place))));
  const total = whole.at(-1)[0] + whole.at(-1)[1];
  const stops = limits.map((limit) => scores.filter((score) => score >= limit).length);
  const ladders = preset < 0 ? model.parts : [model.afforded[preset]];
  let rung = whole[0];
  // The score at which the budget runs out, if it does.
  let cut;
  for (let place = 1; place <= Math.max(...stops); place++) {
    const next = added(ladders.map((ladder, part) => rungOf(ladder, Math.min(place, stops[part]))));
    const size = next[0] + next[1] - rung[0] - rung[1];
    const part = Math.min(1, size > 0 ? (share * total - rung[0] - rung[1]) / size : 1);
    rung = rung.map((value, field) => value + part * (next[field] - value));
    if (part < 1) {
      cut = scores[place - (part > 1e-9 ? 1 : 2)] ?? Infinity;
      break;
    }
  }
  if (model.held) rung = rungOf(model.held, 1);
  const [positives, negatives] = whole.at(-1);
  const idle = sum(bases(terms, whole.at(-1)).map((base, place) => (isActed(terms[place]) ? 0 : base * earns(terms[place]))));
  const gain = gainOf(terms, rung) - model.review_price - model.price * total;
  const curve = whole.map((each) => [(each[0] + each[1]) / total, gainOf(terms, each) / total - model.price]);
  return { tp: rung[0], fp: rung[1], fn: positives - rung[0], tn: negatives - rung[1], total, gain, profit: gain + idle, curve, cut };
}

// The most by which a gain can be off when each of tp, fp and the amounts is off by its slack.
function moneyIn(terms, slack) {
  const perUnit = (field) => gainOf(terms, slack.map((_, other) => (other === field ? 1 : 0)));
  return sum(slack.map((each, field) => each * Math.abs(perUnit(field))));
}

// How far a run's gain can lie from the panel's.
function boundOf(model, terms, isPinned) {
  const own = moneyIn(terms, model.slack);
  if (isPinned) return own;
  // A run tunes on exact amounts, so it may take any threshold that is within their slack of the cheapest here.
  const spreads = model.tuning_slack.map((slack, part) => {
    if (model.maps[part]) return 0;
    const { scores } = model.tuning[part];
    const gains = gainsAlong(terms, model.tuning[part]);
    const enough = Math.max(...gains) - 2 * moneyIn(terms, slack);
    const highest = scores[gains.findIndex((gain) => gain >= enough) - 2] ?? Infinity;
    const lowest = scores[gains.findLastIndex((gain) => gain >= enough)] ?? -Infinity;
    const stop = (limit) => model.parts[0].scores.filter((score) => score >= limit).length;
    const possible = gainsAlong(terms, model.parts[part]).slice(stop(highest), stop(lowest) + 1);
    return Math.max(...possible) - Math.min(...possible);
  });
  return own + sum(spreads);
}
