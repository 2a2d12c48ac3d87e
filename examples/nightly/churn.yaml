name: churn
title: Churn model, nightly
target: churned
id: customer
time: day
features: [region, tenure, calls]

# A label takes a week to arrive, so the audit measures last week's scores and watches tonight's.
label_delay: 7d
datasets:
  dev: data/validation.csv
  matured: "data/{date-7d}.csv"
  tonight: "data/{date}.csv"
headline: matured

models:
  production: {predictions: p_production, threshold: 0.1}
  candidate: {predictions: p_candidate}
champion: production

# Assumptions.
costs: {tp: 5, fp: 5}
benefits: {tp: 50}
currency: USD
budget: {share: 0.15}

slices: [region, tenure]
gates:
  - {model: production, metric: roc_auc, min: 0.75, max_drop: 0.02}
  - {model: production, metric: gain_within_budget, beats: all_positive}
  - {model: production, metric: roc_auc, slice: region=north, min: 0.75, level: warn}

report:
  cases: customers
  action: contact
  notes: [The data is artificial. The $5 a contact and $50 for reaching a leaver are assumptions.]
