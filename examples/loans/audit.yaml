name: loans
title: Loan approval model review
target: Class
positive: bad

datasets:
  loans:
    path: loans.csv
    split: {train: 0.4, dev: 0.2, test: 0.4}
features: [funded_amnt, term, int_rate, verification_status, annual_inc, inq_last_6mths, inq_last_12m, inq_fi, open_il_12m, all_util, revol_util, delinq_2yrs]

models:
  rate: {predictions: int_rate, threshold: 25, label: Rate cut-off}
  forest:
    label: Random forest
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 200, min_samples_leaf: 25}
champion: rate

# Assumptions: a bad loan loses 70% of its amount, and a good one earns a margin of 40% of a year's interest.
costs: {fn: {column: funded_amnt, times: 70%}}
benefits: {tn: {column: funded_amnt, times: [int_rate, 1%, 40%]}}
currency: USD

slices: [term, verification_status]
analyses: [validation]
gates:
  - {metric: gini, min: 0.35}
  - {metric: psi, max: 0.1}

report:
  cases: loans
  action: decline
  metrics: [gini, ks, psi, share, recall]
  owner: Credit risk
  intended_use: Declining personal loans at the point of approval.
  sign_off: [Model owner, Independent validation, Committee chair]
  notes:
    - >-
      The loans are real (Lending Club, 2016), and all of them were granted, so nothing here speaks of applicants who
      were turned down. The score of the rate cut-off is the interest rate, in per cent. The cut-off in use,
      the 70% loss and the 40% margin are assumptions.
