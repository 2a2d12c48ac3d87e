name: credit_fairness
title: Credit decisions by age
target: credit_risk
positive: bad

datasets:
  applications:
    path: german_credit.csv
    split: {train: 0.4, test: 0.6}
features: {exclude: [age_in_years]}

models:
  term: {predictions: duration_in_month, threshold: 24, label: Term cut-off}
  forest:
    label: Random forest
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 200, min_samples_leaf: 5}
champion: term
costs: {fn: 5, fp: 1}

fairness:
  attributes:
    age_in_years: {edges: [26], reference: 26 and over}
  favourable: leave   # to act is to decline

report:
  cases: applications
  action: decline
  notes:
    - >-
      The data and the costs are real (Statlog German credit, Hans Hofmann, CC BY 4.0). That the bank declines
      loans of 24 months or more is an assumption. No model reads the age.
