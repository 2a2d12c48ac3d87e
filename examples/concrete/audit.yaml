name: concrete
title: Concrete strength audit
task: regression
target: compressive_strength

datasets:
  mixtures:
    path: concrete.csv
    split: {train: 0.6, dev: 0.2, test: 0.2}

models:
  boosting:
    label: Boosted trees
    estimator: sklearn.ensemble.GradientBoostingRegressor
    params: {n_estimators: 60, max_depth: 4, learning_rate: 0.2}
  forest:
    label: Random forest
    estimator: sklearn.ensemble.RandomForestRegressor
    params: {n_estimators: 30}

# Assumptions: each MPa promised but not reached costs more than each MPa to spare.
costs: {over: 30, under: 10}
currency: USD
population: 5000

analyses: [learning_curve, model_shape]

report:
  cases: batches
  notes:
    - >-
      The data is real (I-Cheng Yeh, CC BY 4.0); strength is in MPa. The 5,000 batches and the costs of $30 for each MPa
      too high and $10 for each too low are assumptions.
