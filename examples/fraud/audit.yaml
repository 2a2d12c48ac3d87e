name: fraud
title: Card fraud queue
target: fraud
id: payment
time: day

datasets:
  payments:
    path: payments.csv   # written by make_payments.py
    split: {dev: 0.5, test: 0.5}
  tonight: tonight.csv   # no labels yet: `--rows` says what to do with each
headline: test

models:
  older: {predictions: p_older, threshold: 0.5, label: Model 2025}
  newer: {predictions: p_newer, label: Model 2026}
champion: older

# Every figure from here on is an assumption.
costs: {fn: 120, fp: 40}   # a fraud that is paid out, and a good customer who is blocked
currency: USD
require: {recall: 85%}
review: {cost: 6, error_rate: 3%, capacity: {actions: 40, per: day}}
slices: [channel]

report:
  cases: payments
  action: block
  notes:
    - The data is artificial. The costs, the required recall and the team's price, errors and capacity are assumptions.
