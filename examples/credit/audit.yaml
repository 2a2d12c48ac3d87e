name: credit
title: Credit risk audit
target: credit_risk
positive: bad

datasets:
  applications:
    path: german_credit.csv
    split: {train: 0.5, dev: 0.15, test: 0.35}

models:
  forest:
    label: Random forest
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 200, min_samples_leaf: 5}
  boosting:
    label: Boosted trees
    estimator: sklearn.ensemble.GradientBoostingClassifier
    params: {max_depth: 2, learning_rate: 0.05}

# Published with the data: accepting a bad customer costs 5, and declining a good one costs 1.
costs: {fn: 5, fp: 1}
population: 10000   # an assumption

report:
  cases: applications
  action: decline
  notes:
    - >-
      The costs have no currency: approving a bad loan costs 5, and declining a good one costs 1. Doing nothing approves
      everyone. The data and those costs are real (Statlog German credit, Hans Hofmann, CC BY 4.0). The 10,000 applications are an assumption.
