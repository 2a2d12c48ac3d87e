"""Every message that names a key of the spec as its fix is provoked, and the fix is then applied and must work.

To add a case, add a `Case` to `CASES`. A table that it needs goes in `fix_files.py`, often as one more column.
A case that fits an estimator is slow, so it runs only with `-m long`.
"""

import datetime
import re
from collections import Counter
from copy import deepcopy
from functools import cache
from itertools import starmap, zip_longest
from unittest.mock import patch

import pytest
from fix_files import FILES
from fix_texts import fix_texts, is_in, text_with
from ruamel.yaml import YAML

import reportgen
from reportgen import runner
from reportgen.data.sizing import obstacles
from reportgen.models.workers import Workers
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

SOUND = {"target": "label", "datasets": {"test": {"path": "data.csv"}}, "models": {"m": {"predictions": "score"}}}
SHORT_FOR = {"m": ["models", "m"], "test": ["datasets", "test"]}
TODAY = datetime.date(2026, 1, 10)
_SAID = {}


class Case:
    """`says` is a part of the message, as the source has it. `fault` changes a sound spec so that it is said.

    Each of the `fixes` changes the faulty spec as the message tells. A change is YAML whose keys may be paths:
    `m.kind` is `models.m.kind`, `test.path` is `datasets.test.path`, and `null` removes a key.
    """

    def __init__(self, says, fault, *fixes, is_streamed=False):
        self.says, self.fault, self.fixes, self.is_streamed = says, fault, fixes, is_streamed


ANIMALS = "task: multiclass, target: animal"
COUNTS = "task: regression, target: count, m.predictions: mean"
BY_CLASS = "{ant: p0, bee: p1, cat: p2}"
COSTS = "costs: {fp: 1, fn: 4}"
REVIEW = f"{COSTS}, review: {{cost: 0.2}}"
LOGISTIC = "m: {estimator: sklearn.linear_model.LogisticRegression}, features: {include: [x]}"
FITTED = f"{LOGISTIC}, test.split: {{column: set}}"
IN_FOLDS = "m: {estimator: sklearn.linear_model.LogisticRegression}, test.split: {folds: 2}"
QUERY = "test.sql: select * from scores, test.url_env: FIXES_DATABASE"
FAIR = f"{COSTS}, fairness: {{attributes: {{region: east}}, favourable: act}}"
ANSWERING = "{predictions: answer, confidence: sure}"
PRICED_ANIMALS = f"{ANIMALS}, m: {{predictions: guess, confidence: sure}}, costs: [{{cost: 1}}]"
CASCADE = f"{COSTS}, models.n: {{predictions: answer}}, models.both: {{cascade: [m, n]}}"
PINNED = "{model: m, threshold: 0.6, threshold_review: 0.2}"
STAGED = f"models.both.cascade: [{PINNED}, n]"
BY_SHOP = f"{COUNTS}, time: day, series: shop"
QUANTILES = "m.quantiles: {0.1: under, 0.9: over}"
SAVED = "m: {trust: true}, m.file:"

CASES = [
    # Results that are too good or too bad.
    Case("known only after the outcome in", f"{FITTED}, features.include: [x, after]", "features.exclude: [after]"),
    Case("If a low score means", "m.predictions: low", "m.direction: lower"),
    Case("If a low score means", f"{SAVED} backwards.joblib", "m.direction: lower"),
    Case("If a low score means", "m: {file: words.txt}, target: word, positive: churn", "m.direction: lower"),
    Case("If a high score means", "m.direction: lower", "m.direction: higher"),
    Case("If a high score means", f"{SAVED} forest.joblib, positive: 0", "m.direction: higher"),
    Case("is the class to act on", "target: word, positive: stay", "positive: churn"),
    Case("as its first class", "m: {file: words.txt}, target: word, positive: churn", "m.classes: [churn, stay]"),
    Case("as its first class", f"{SAVED} backwards.joblib", "m.classes: [1, 0]"),
    Case("own order, in its", "task: multiclass, target: number, m.predictions: turned", "m.classes: [2, 1, 0]"),
    Case(
        "own order, in its",
        f"{ANIMALS}, {SAVED} animals.joblib, m.classes: [bee, cat, ant]",
        "m.classes: [ant, bee, cat]",
    ),
    Case("its own column in", f"{ANIMALS}, m.predictions: {{ant: p2, bee: p1, cat: p0}}", f"m.predictions: {BY_CLASS}"),
    Case("trained with an offset", f"{COUNTS}, m: {{file: poisson.txt}}", "m.offset: {log: exposure}"),
    Case("If the column holds logs", f"{COUNTS}, m.predictions: log_mean", "m.predictions: mean"),
    # Other warnings, and advice.
    Case("give the model `of:", "m.predictions: sure", "m.of: answer", "m.kind: probability"),
    Case('in its key "of"', "test.path: renamed.csv, m.predictions: sure", "m.of: said"),
    Case(
        "Set its threshold to tuned",
        f"test.path: more.csv, m.predictions: sharp, {COSTS}, threshold: bayes",
        "m.threshold: tuned",
    ),
    Case("pin its threshold", f"{COSTS}, champion: m", "m.threshold: 0.3"),
    Case("Check total and per_action", f"{COSTS}, budget: {{total: 4, per_action: 5}}", "budget.total: 50"),
    Case(
        "Add it to the costs of tp and fp",
        "benefits: {tp: 9}, budget: {total: 50, per_action: 5}",
        "costs: {tp: 5, fp: 5}",
    ),
    Case(
        "To price every unlisted one",
        f"{ANIMALS}, m.predictions: guess, costs: [{{actual: ant, cost: 3}}]",
        "costs: [{cost: 1}, {actual: ant, cost: 3}]",
    ),
    Case(
        "not known when deciding in",
        f"{IN_FOLDS}, test.path: amounts.csv, costs: {{fp: 1, fn: amount}}",
        "features.exclude: [amount]",
        "features.include: [x, amount]",
    ),
    Case("set label_delay to the longer wait", "test.path: waiting.csv, time: day", "label_delay: 5d"),
    Case("Name its encoding in the spec", "test.path: latin.csv", "test.encoding: cp1252"),
    Case(
        "set breakdown.loss to",
        f"{FITTED}, target: rare, {COSTS}",
        "breakdown.loss: balanced_error",
        "breakdown.loss: cost",
    ),
    Case("to split it off", f"{FITTED}, m.estimator: sklearn.tree.DecisionTreeClassifier", "reference.human_error: 5%"),
    Case(
        "to split it off",
        f"{COUNTS}, m: {{estimator: sklearn.tree.DecisionTreeRegressor}}, features: [x], test.split: {{column: set}}",
        "reference.noise_variance: 9",
    ),
    Case("set kind to logit for log-odds", "m.predictions: logit", "m.kind: logit"),
    Case("add `review` to the spec", f"{COSTS}, require: {{recall: 90%, precision: 90%}}", "review: {cost: 0.1}"),
    Case(
        "To choose by money",
        "costs: {fp: 50}, benefits: {tp: 1}, threshold: 0.5, decide_by: roc_auc",
        "decide_by: null",
    ),
    Case(
        "under `require`",
        f"{COSTS}, gates: [{{metric: precision, min: 0.9}}, {{metric: recall, min: 0.1}}]",
        "require: {precision: 90%, recall: 10%}",
    ),
    Case("Name some in segments", "", "segments: [x]", "slices: [region]", "tags: [rare]"),
    Case("If each id is one case", "test.path: twice.csv, id: id", "population: 120"),
    Case("To count each case once", "test.path: thrice.csv", "population: 120"),
    # The fairness review.
    Case(
        "must not decide in",
        f"{FAIR}, {IN_FOLDS}, test.path: regions.csv",
        "features.exclude: [region]",
        "features.include: [x, region]",
    ),
    Case(
        "cut the column with",
        f"{FAIR}, fairness.attributes: {{exposure: {{reference: 10 and over}}}}",
        "fairness.attributes.exposure.edges: [10]",
    ),
    Case(
        "remove `dataset`",
        f"{FAIR}, datasets.dev: data.csv, gates: [{{metric: impact_ratio, min: 0.5, dataset: dev}}]",
        "gates: [{metric: impact_ratio, min: 0.5}]",
    ),
    # Files.
    Case("if it is UTF-16", "test.path: wide.csv, test.encoding: utf-8", "test.encoding: utf-16-le"),
    Case("save it as UTF-8", "test.path: latin.csv, test.encoding: utf-8", "test.encoding: cp1252"),
    Case("give their folder as", "test.path: joined.csv", "test.path: parts"),
    Case("or set `separator`", "test.path: piped.csv", "test.separator: '~'"),
    Case("remove it, or beside the `path`", "test.path: quote.csv", "test.quoted: false"),
    Case("name a hidden sheet", "test.path: hidden.xlsx", "test.sheet: June"),
    Case("as in `sheet:", "test.path: sheets.xlsx", "test.sheet: May"),
    Case("name its columns beside", "test.path: bare.csv", "test.columns: [label, score]"),
    Case("remove `sheet`", "test.sheet: May", "test.sheet: null"),
    Case("remove `columns`", "test.path: data.parquet, test.columns: [a, b]", "test.columns: null"),
    Case("set `decimal:", "test.path: marks.csv", "test.decimal: ','", "test.decimal: '.'"),
    Case("set `totals: drop`", f"{COUNTS}, test.path: total.csv", "test.totals: drop", "test.totals: keep"),
    Case("for a database", "test.path: 'sqlite:///data.db'", f"test.path: null, {QUERY}"),
    Case("give either `path` or `sql`", QUERY, "test.path: null", "test.sql: null, test.url_env: null"),
    Case("give both `sql` and", "test: {sql: select * from scores}", "test.url_env: FIXES_DATABASE"),
    Case("add `path`, or `sql`", "test.path: null", "test.path: data.csv", QUERY),
    Case("add `datasets:", "datasets: {}", "datasets: {test: data.csv}"),
    Case(
        "move it to the dataset",
        "m.separator: ','",
        "m.separator: null, test.separator: ','",
        "m.path: scores.csv, id: id",
    ),
    # Tables that are streamed.
    Case(
        "beside the `path` set `quoted",
        "test.path: quotes.csv",
        "test.quoted: false",
        "test.quoted: true",
        is_streamed=True,
    ),
    Case("save it as UTF-8", "test.path: latin_at_the_end.csv", "test.encoding: cp1252", is_streamed=True),
    Case("write each row's set", "test.split: {dev: 0.5, test: 0.5}", "test.split: {column: set}", is_streamed=True),
    Case("remove `rank_by`", f"{REVIEW}, m.rank_by: expected_gain", "m.rank_by: null", is_streamed=True),
    Case("give their error as", "reference: {labelers: [answer]}", "reference: {human_error: 5%}", is_streamed=True),
    Case("export the untreated rows", "treated: rare", "treated: null, weight: exposure", is_streamed=True),
    # Sets and dates.
    Case("add a `train` set", LOGISTIC, "datasets.train: no_z.csv", "test.split: {folds: 2}"),
    Case(
        "add a `test` set",
        "datasets: {train: {path: data.csv}}",
        "datasets.test: plain.csv",
        "datasets.train.split: {train: 0.6, dev: 0.2, test: 0.2}",
    ),
    Case("in `headline`", "datasets.other: plain.csv", "headline: other"),
    Case(
        "{column: set} or {folds: 5}",
        "test.split: half",
        "test.split: {train: 0.6, dev: 0.2, test: 0.2}",
        "test.split: {column: set}",
        "test.split: {folds: 5}",
    ),
    Case("map it in the spec", "test.split: {column: part}", "test.split: {column: part, dev: val}"),
    Case(
        "under one set in", "test.split: {column: part, dev: val, train: val}", "test.split: {column: part, dev: val}"
    ),
    Case(
        "split by whole days",
        "test.split: {column: halves}, time: day, budget: {actions: 3, per: day}",
        "budget: {share: 0.25, per: day}",
    ),
    Case("shorten `label_delay`", f"{FITTED}, time: day, label_delay: 30d", "label_delay: 2d"),
    Case("name the column of dates in", "test.window: 7d", "time: day"),
    Case("name the date column in", "budget: {actions: 3, per: day}", "time: day"),
    Case("name the date column in", f"{REVIEW}, review.capacity: {{actions: 3, per: day}}", "time: day"),
    Case("set `date_format` under", "time: slashed, test.window: 30d", "test.date_format: '%d/%m/%Y'"),
    Case("under this dataset: `date_format", "time: odd_day, test.window: 30d", "test.date_format: '%Yd%j'"),
    Case("as in `date_format:", "time: packed, test.split: {dev: 0.5, test: 0.5}", "test.date_format: '%d%m%Y'"),
    Case("For another zone", "test.path: data.parquet, time: at, test.window: 30d", "timezone: Europe/Rome"),
    # Labels, features and slices.
    Case("to one of them", "target: word", "positive: churn"),
    Case("to one of those", "target: word, positive: left", "positive: churn"),
    Case(
        "set `task` to multiclass",
        "target: number, m.predictions: guess_number",
        "task: multiclass",
        "task: regression",
    ),
    Case("or set `task: regression`", "task: multiclass, target: x, test.path: many.csv", "task: regression"),
    Case("remove it, or set `task:", "target: count, m.predictions: mean, m.quantile: 0.5", "task: regression"),
    Case("or name one column", f"target: animal, m.predictions: {BY_CLASS}", "task: multiclass"),
    Case(
        "list it in `features.exclude`",
        f"{LOGISTIC}, features.include: [x, z], datasets.train: data.csv, test.path: no_z.csv",
        "features.exclude: [z]",
    ),
    Case(
        "list the column in `features.categorical`",
        f"{FITTED}, features.include: [x, code]",
        "features.categorical: [code]",
    ),
    Case(
        "or set `by` or `bins`",
        "test.path: many.csv, slices: [{column: x, by: value}]",
        "slices: [{column: x, by: quantile}]",
        "slices: [{column: x, bins: 3}]",
    ),
    Case(
        "give one of by, bins or edges",
        "slices: [{column: x, bins: 3, edges: [0]}]",
        "slices: [{column: x, bins: 3}]",
        "slices: [{column: x, edges: [0]}]",
    ),
    Case("name a column of tags as", "tags: [region]", "tags: {column: region}"),
    Case("write {column: tags}", "tags: {separator: /}", "tags: {column: region}", "tags: [rare, answer]"),
    Case("check the `separator`", "test.path: tagged.csv, tags: {column: tag}", "tags.separator: /"),
    Case("remove it, or `tags`", "test.path: tag.csv, tags: {column: tag}, slices: [tag]", "tags: null"),
    Case("give one of human_error", "reference: {human_error: 5%, labelers: [answer]}", "reference.labelers: null"),
    # Columns of predictions.
    Case("add `models:", "models: {}", "models: {production: {predictions: score}}"),
    Case("give one of `predictions`", "m: {label: Ours}", "m.predictions: score"),
    Case("set `missing_predictions: drop`", "m.predictions: gappy", "missing_predictions: drop"),
    Case("that both tables share in", "test.path: scores.csv, labels: labels.csv", "id: id"),
    Case(
        "name their column of dates in",
        "test.path: dated_scores.csv, id: id, labels: {path: labels.csv, absent: 0}, label_delay: 2d",
        "time: day",
        "label_delay: null",
    ),
    Case("that both files have in", "test.path: labels.csv, m.path: scores.csv", "id: id"),
    Case(
        "that identifies each case",
        "test.path: long.csv, m.where: {model: a}, models.b: {predictions: score, where: {model: b}}",
        "id: id",
    ),
    Case("write a model for each value", "test.path: long.csv, id: id", "m.where: {model: a}"),
    Case("if they are not models", "test.path: channels.csv, id: id", "slices: [channel]"),
    Case(
        "tells the cases apart",
        "test.path: long.csv, m.where: {model: a}, models.b: {predictions: score, where: {model: b}}, id: place",
        "id: id",
    ),
    Case(
        "give each set its file",
        "id: id, datasets.dev: labels.csv, test.path: ids.csv, m.path: scores.csv",
        "m.path: {dev: scores.csv, test: data.csv}",
    ),
    Case("numbered classes need", f"{ANIMALS}, m.predictions: guess_number", "m.classes: [ant, bee, cat]"),
    Case("list the class of each score", f"{ANIMALS}, m.predictions: list", "m.classes: [ant, bee, cat]"),
    Case("in order of their numbers", f"{ANIMALS}, m.predictions: record", "m.classes: [ant, bee, cat]"),
    Case("before a softmax", f"{ANIMALS}, m.predictions: {{ant: l0, bee: l1, cat: l2}}", "m.kind: logit"),
    Case(
        "divide each row by its sum",
        f"{ANIMALS}, m.predictions: {{ant: half0, bee: half1, cat: half2}}",
        "m.kind: logit",
    ),
    Case("<its column>", f"{ANIMALS}, m.predictions: {{ant: p0, bee: p1}}", "m.predictions.cat: p2"),
    Case("use auto or a number", f"m.predictions: logit, {COSTS}, threshold: bayes", "m.kind: logit"),
    Case("or set `kind: raw`", "threshold: 30", "m.kind: raw"),
    Case("set `kind` to raw or logit", "m.predictions: logit, m.kind: probability", "m.kind: raw", "m.kind: logit"),
    Case("remove `kind: label`", "m.kind: label", "m.kind: null"),
    Case("remove `kind`", "m.predictions: sure, m.of: answer, m.kind: logit", "m.kind: null"),
    Case("remove `kind`", f"{ANIMALS}, m.predictions: guess, m.kind: logit", "m.kind: null"),
    Case("remove `direction`", "m.predictions: sure, m.of: answer, m.direction: lower", "m.direction: null"),
    Case("remove `rank_by`", f"m.predictions: logit, {COSTS}, m.rank_by: expected_gain", "m.rank_by: null"),
    Case("give that model's scores", "models.b: {predictions: answer}, decide_by: roc_auc", "decide_by: null"),
    Case("give both `lower`", f"{COUNTS}, m.lower: under", "m.upper: over"),
    Case("swap `lower`", f"{COUNTS}, m.lower: over, m.upper: under", "m.lower: under, m.upper: over"),
    # Forecasts and quantiles.
    Case("name that column in `time`", f"{COUNTS}, series: shop", "time: day"),
    Case("write `horizon: 1`", f"{BY_SHOP}, horizon: 0", "horizon: 1"),
    Case("count the steps ahead from 1", f"{BY_SHOP}, horizon: label", "horizon: null, cutoff: cutoff"),
    Case("remove the duplicate, or", f"{BY_SHOP}, series: region", "series: shop"),
    Case("give them one outcome", f"{BY_SHOP}, series: region, horizon: shop", "series: shop"),
    Case("so that the baselines know them too", BY_SHOP, "horizon: 1", "cutoff: cutoff"),
    Case("add `series`, or name", f"{COUNTS}, time: day, decide_by: mase", "series: shop"),
    Case("It cannot be measured", f"{BY_SHOP}, decide_by: mase", "decide_by: mae"),
    Case("give the models the same `quantiles`", f"{COUNTS}, decide_by: weighted_quantile_loss", QUANTILES),
    Case("give one of `shift`", f"{COUNTS}, costs: {{over: 1}}, m.shift: 1, m.factor: 2", "m.factor: null"),
    Case("name one of its `quantiles`", f"{COUNTS}, costs: {{over: 1}}, m.order_at: 0.9", QUANTILES),
    # Estimators and saved models.
    Case(
        "use `balance: upsample`",
        f"{FITTED}, m: {{estimator: sklearn.neighbors.KNeighborsClassifier, balance: class_weight}}",
        "m.balance: upsample",
    ),
    Case(
        "remove that step",
        f"{FITTED}, weight: exposure, m: {{estimator: sklearn.pipeline.Pipeline}}, "
        "m.params.steps: [[more, {estimator: fix_files.Sampler}], [fit, {estimator: sklearn.svm.LinearSVC}]]",
        "m.params.steps: [[fit, {estimator: sklearn.svm.LinearSVC}]], m.balance: upsample",
    ),
    Case("set `preprocess: false`", f"{FITTED}, m.estimator: fix_files.ByName", "m.preprocess: false"),
    Case(
        "`preprocess: true` turns",
        f"{FITTED}, features.include: [x, region], m.preprocess: false",
        "m.preprocess: true",
    ),
    Case(
        "under `params`",
        f"{FITTED}, m.estimator: sklearn.ensemble.BaggingClassifier, "
        "m.params.estimator: {estimator: sklearn.svm.LinearSVC, C: 2}",
        "m.params.estimator: {estimator: sklearn.svm.LinearSVC, params: {C: 2}}",
    ),
    Case("name the model's `file`", "m.trust: true", "m.predictions: null, m.file: logistic.joblib"),
    Case("set `trust: true`", "m: {file: logistic.joblib}", "m.trust: true"),
    Case("set `allow_other_version", f"{SAVED} old.joblib", "m.allow_other_version: true"),
    Case("in its order, in `features`", f"{SAVED} array.joblib", "features: [x]"),
    Case("list them in order in", f"{SAVED} unnamed.joblib", "m.classes: [0, 1]"),
    Case("fit it on the labels", f"{ANIMALS}, {SAVED} animals.joblib", "m.classes: [ant, bee, cat]"),
    Case(
        "no logit for each class",
        f"{ANIMALS}, {SAVED} margins.joblib, m.classes: [ant, cat], m.kind: logit",
        "m.kind: null",
    ),
    Case(
        "were pandas categories", "test.path: answers.csv, m: {file: categories.txt}", "features.categorical: [answer]"
    ),
    Case("remove `kind`", f"{SAVED} logistic.joblib, m.kind: logit", "m.kind: null"),
    Case("and set `threshold`", f"{SAVED} margins.joblib, m.kind: label", "m.kind: null, threshold: 0"),
    Case("if they are logits", f"{SAVED} margins.joblib, m.kind: probability", "m.kind: logit"),
    Case("remove `offset`", f"{SAVED} logistic.joblib, m.offset: z", "m.offset: null"),
    Case("overflow with this", f"{COUNTS}, m: {{file: poisson.txt, offset: huge}}", "m.offset: {log: huge}"),
    Case(
        "write `offset: margin`",
        f"{COUNTS}, m: {{file: poisson.txt, offset: {{}}}}",
        "m.offset: z",
        "m.offset: {log: exposure}",
    ),
    # Money, review and gates.
    Case("are swapped", "costs: {tp: 9}, benefits: {fp: 1}", "costs: {fp: 1}, benefits: {tp: 9}"),
    Case("name each outcome", "costs: [1, 5]", "costs: {fp: 1, fn: 5}"),
    Case("a range such as", "costs: {fp: 1, fn: {times: 2}}", "costs.fn: {column: amount, times: 0.3}"),
    Case(
        "a range such as",
        "costs: {fp: 1, fn: [2, 5]}",
        "costs.fn: {column: amount, times: 0.3}",
        "costs.fn: {between: [2, 5]}",
    ),
    Case("with no thousands separators", "costs: {fp: 1, fn: {between: [5, 2]}}", "costs.fn.between: [2, 5]"),
    Case(
        "or for a column",
        "costs: {fp: 1, fn: {column: amount, between: [2, 5]}}",
        "costs.fn: {column: amount, times: {between: [2, 5]}}",
    ),
    Case(
        "widen `between`",
        "costs: {fp: 1, fn: {between: [2, 5], likely: 6}}",
        "costs.fn.between: [2, 7]",
        "costs.fn.likely: null",
    ),
    Case("and what a hit earns under", "benefits: {tp: 9}, budget: {per_action: 2}", "costs: {tp: 2, fp: 2}"),
    Case(
        "write {actions: 40} or {share: 0.05}",
        f"{COSTS}, review: {{cost: 0.2, capacity: {{per_action: 1}}}}",
        "review.capacity: {actions: 40}",
        "review.capacity: {share: 0.05}",
    ),
    Case(
        "{actions: 8000}",
        "budget: {total: 40000}",
        "budget: {total: 40000, per_action: 5}",
        "budget: {actions: 8000}",
        "budget: {share: 0.08}",
    ),
    Case("write {recall: 90%}", "require: {}", "require: {recall: 90%}"),
    Case("add `costs`", "m.price: {per_case: 0.1}", COSTS),
    Case("add `costs`", "review: {cost: 0.2}", COSTS),
    Case("add `costs`", f"{COUNTS}, m.shift: 1", "costs: {over: 1, under: 3}"),
    Case("add `costs:", f"{COUNTS}, decide_by: average_cost_shifted", "costs: {over: 1, under: 3}"),
    Case("add `budget`", "decide_by: precision_at_budget", "budget: {share: 0.1}"),
    Case(
        "remove `budget` or",
        f"{REVIEW}, budget: {{share: 0.1}}",
        "review: null",
        "budget: null, review.capacity: {share: 0.1}",
    ),
    # Routes.
    Case("to count them as no answer", f"{ANIMALS}, m.predictions: refusing", "m.abstains: [Cannot tell]"),
    Case("counts an empty answer", f"{ANIMALS}, m.predictions: silent", "m.abstains: []"),
    Case("To count them against it", f"{ANIMALS}, m.predictions: silent, missing_predictions: drop", "m.abstains: []"),
    Case("remove `confidence`", f"{ANIMALS}, m: {{predictions: guess, confidence: blank}}", "m.confidence: null"),
    Case("and their confidence in", "m: {predictions: sure, of: answer, abstains: []}", f"m: {ANSWERING}"),
    Case("remove `direction`", f"m: {ANSWERING}, m.direction: lower", "m.direction: null"),
    Case("remove `kind`", f"m: {ANSWERING}, m.kind: logit", "m.kind: null"),
    Case("put the price of an action in", f"{CASCADE}, budget: {{share: 0.1}}", "budget: null"),
    Case("a stage is pinned as", f"{CASCADE}, models.both.threshold: 0.5", f"models.both: {{cascade: [{PINNED}, n]}}"),
    Case("remove it, and give the spec", f"{CASCADE}, models.both.cascade: [m, n, review]", f"{CASCADE}, {REVIEW}"),
    Case("give the spec `review`, or", f"{PRICED_ANIMALS}, m.threshold: 0.8", "review: {cost: 0.1}"),
    Case("give the stage a", f"{CASCADE}, models.both.cascade: [{{model: m, threshold_review: 0.2}}, n]", STAGED),
    Case(
        "go from `threshold_review`",
        f"{CASCADE}, models.both.cascade: [{{model: m, threshold: 0.2, threshold_review: 0.6}}, n]",
        STAGED,
    ),
    Case(
        "threshold: 0.5}",
        f"{CASCADE}, models.both.cascade: [{{model: n, threshold: 1}}, m]",
        "models.both.cascade: [{model: n, threshold: 1}, {model: m, threshold: 0.5}]",
    ),
    Case(
        "pin its `threshold` instead",
        f"{PRICED_ANIMALS}, review: {{cost: 0.1}}, m.threshold_saving: 0.1",
        "m.threshold_saving: null, m.threshold: 0.8",
    ),
    Case(
        "give the model `confidence`",
        f"{PRICED_ANIMALS}, review: {{cost: 0.1}}, m: {{predictions: guess, threshold: 0.8}}",
        "m.confidence: sure",
    ),
    Case(
        "give the model `threshold: auto`",
        f"{PRICED_ANIMALS}, review: {{cost: 0.1}}, m.confidence: amount, threshold: bayes",
        "m.threshold: auto",
    ),
    Case(
        "Decide who takes",
        f"{ANIMALS}, m: {{predictions: silent, abstains: []}}, costs: [{{cost: 1}}]",
        "review: {cost: 0.1}",
    ),
    Case("add `review` to the spec", f"{PRICED_ANIMALS}, require: {{accuracy: 99%}}", "review: {cost: 0.1}"),
    Case("add `review: {cost", f"{COSTS}, m.threshold: 0.6, m.threshold_review: 0.2", "review: {cost: 12}"),
    Case("to a number too", f"{REVIEW}, m.threshold_review: 0.2", "m.threshold: 0.6"),
    Case(
        "go from `threshold_review`",
        f"{REVIEW}, m.threshold: 0.2, m.threshold_review: 0.6",
        "m.threshold: 0.6, m.threshold_review: 0.2",
    ),
    Case(
        "add min, max",
        "gates: [{metric: roc_auc}]",
        "gates: [{metric: roc_auc, min: 0.6}]",
        "gates: [{metric: roc_auc, beats: all_negative}]",
    ),
    Case(
        "add `max_drop`",
        "gates: [{metric: roc_auc, min: 0.6, against: 2026-01-01}]",
        "gates: [{metric: roc_auc, max_drop: 0.1, against: 2026-01-01}]",
    ),
    Case(
        "remove `versus`",
        "gates: [{metric: roc_auc, beats: all_negative, versus: all_positive}]",
        "gates: [{metric: roc_auc, beats: all_negative}]",
    ),
    Case(
        "name the columns in `slices`",
        "gates: [{metric: recoverable_gain, max: 9}]",
        "slices: [region], gates: [{metric: roc_auc, slice: region, min: 0.6}]",
    ),
    # One message, which is put together from what the gate's metric needs.
    Case(
        "add `budget`, or name gain",
        f"{COSTS}, gates: [{{metric: gain_within_budget, min: 0}}]",
        "budget: {share: 0.1}",
    ),
    Case(
        "add `analyses: [learning_curve]`",
        f"{FITTED}, gates: [{{metric: gain_from_doubling, max: 1}}]",
        "analyses: [learning_curve]",
    ),
]

# Texts that the search finds, and that no change to one spec's keys can answer.
EXEMPT = {
    "a record with `label` and `prob`": "These are the fields of a cell, not keys.",
    "each on a line of its own": "The file is no spec, so there is none to change.",
    "give each spec its own `name`": "It takes two specs, as in cli/test_batch.py.",
    "if this one has only moved": "It takes a site, as in site/test_holders.py.",
    "If the change is meant to last": "It is a step of an incident on a site, as in monitor/test_incidents.py.",
    "No earlier run can serve": "It lists what may have changed since a site's last run, and names no one fix.",
    "to see where": "It is a step of an incident on a site, as in monitor/test_incidents.py.",
}


def changed(spec, change):
    spec = deepcopy(spec)
    # As pairs, since a later key may change a part of an earlier one, or repeat it.
    for pair in YAML(typ="safe", pure=True).load(f"[{change}]"):
        ((path, value),) = pair.items()
        first, *rest = path.split(".")
        *parents, key = SHORT_FOR.get(first, [first]) + rest
        place = spec
        for parent in parents:
            place = place.setdefault(parent, {})
        if value is None:
            del place[key]
        else:
            place[key] = value
    return spec


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The cases share their files, so each is written once."""
    return tmp_path_factory.mktemp("fixes")


@cache
def write_once(name):
    FILES[name](name)


def messages_of(spec, *, is_streamed):
    """All that an audit says, and whether it ran with nothing refused or broken."""
    # Many fixes lead to the same spec.
    key = repr(spec), is_streamed
    if key not in _SAID:
        _SAID[key] = audited(spec, is_streamed=is_streamed)
    return _SAID[key]


def audited(spec, *, is_streamed):
    for name in FILES:
        if re.search(rf"'{re.escape(name)}'", str(spec)):
            write_once(name)
    try:
        loaded = load_spec(spec, Supplied(), TODAY)
        if is_streamed and (found := list(obstacles(loaded))):
            raise reportgen.Refused(*found)
        with patch("reportgen.data.sizing.HELD_ROWS", 0 if is_streamed else 10**6):
            results = runner.audit(loaded, {}, {}, Workers(1))._results
    except reportgen.Refused as refusal:
        return [str(problem) for problem in refusal.problems], False
    answers = [sentence for answer in results.answers.values() for sentence in answer]
    said = [f"{each.level}: {each.text}" for each in results.findings] + [each.reason for each in results.skipped]
    return [*said, *results.next_steps, *results.verdict.text, *answers], not results.is_broken


def keys_that_differ(before, after):
    """At any depth."""
    if isinstance(before, list) and isinstance(after, list):
        return set().union(*starmap(keys_that_differ, zip_longest(before, after)))
    before, after = (each if isinstance(each, dict) else {} for each in (before, after))
    differing = {key for key in before | after if before.get(key) != after.get(key)}
    return differing.union(*(keys_that_differ(before.get(key), after.get(key)) for key in differing))


def as_parameter(case):
    marks = [pytest.mark.long] if "estimator:" in case.fault else []
    return pytest.param(case, id=re.sub(r"\W+", "_", case.says).strip("_"), marks=marks)


@pytest.mark.parametrize("case", [as_parameter(case) for case in CASES])
def test_the_fix_that_a_message_names_works(case, shared_folder, monkeypatch):
    monkeypatch.chdir(shared_folder)
    monkeypatch.setenv("FIXES_DATABASE", "sqlite:///data.db")
    text = text_with(case.says)
    faulty = changed(SOUND, case.fault)
    messages, _ = messages_of(faulty, is_streamed=case.is_streamed)
    message = next((each for each in messages if is_in(text, each)), None)
    assert message, f"It said only: {messages}"
    assert case.fixes
    for fix in case.fixes:
        mended = changed(faulty, fix)
        assert keys_that_differ(faulty, mended) & set(re.findall(r"\w+", message)), f"It names no key of {fix}"
        messages, has_run = messages_of(mended, is_streamed=case.is_streamed)
        assert has_run, f"After {fix}: {messages}"
        # A warning that has been answered may stay in the appendix, as a note.
        left = [each for each in messages if message.startswith("note") or not each.startswith("note")]
        assert not [each for each in left if is_in(text, each)], f"It is still said after {fix}"


def test_every_text_that_names_a_key_as_its_fix_has_a_case():
    covered = Counter(text_with(words) for words in [*(case.says for case in CASES), *EXEMPT])
    missing = "\n".join(fix_texts() - covered)
    assert not missing, f"Add a Case for each place where these are written:\n{missing}"
    assert [words for words in EXEMPT if text_with(words) not in fix_texts()] == []
