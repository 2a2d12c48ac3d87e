name: churn
title: Churn model audit
target: churn
positive: "yes"

datasets:
  customers:
    path: mlc_churn.csv
    split: {train: 0.6, dev: 0.2, test: 0.2}

models:
  boosting:
    label: Boosted trees
    estimator: sklearn.ensemble.HistGradientBoostingClassifier
    params: {max_depth: 4, max_iter: 40, learning_rate: 0.15}
  forest:
    label: Random forest
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 50}
  tree:
    label: Small tree
    estimator: sklearn.tree.DecisionTreeClassifier
    params: {max_depth: 3}

# Every figure from here on is an assumption.
costs: {tp: 5, fp: 5}   # each contact
benefits: {tp: 50}      # what contacting a customer who would leave is worth, on average
currency: USD
population: 100000
budget: {total: 40000, per_action: 5}
reference: {human_error: 0.02}

scenarios:
  Twice the budget: {budget: {total: 80000, per_action: 5}}
  Dearer contacts: {costs: {tp: 20, fp: 20}, budget: {total: 40000, per_action: 20}}
  No budget: {budget: null}

report:
  owner: Retention analytics
  intended_use: Choosing whom to call in next month's retention campaign. Not for pricing or credit decisions.
  sign_off: [Model owner, Campaign manager]
  cases: customers
  action: contact
  notes:
    - >-
      The data is artificial (MLC++ telecom churn). The 100,000 customers, the $40,000 budget, $5 a contact,
      $50 for reaching a customer who would leave and the 2% human error rate are assumptions.
