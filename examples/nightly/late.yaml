title: Late arrivals, nightly
target: late
time: day
datasets:
  flights: {path: flights.parquet, window: 1d}   # the rows of the report's date

models:
  production: {predictions: p_production, threshold: 0.2, label: Production}
  fallback: {predictions: p_fallback, threshold: 0.2, label: Fallback}
champion: production

# Assumptions.
costs: {tp: 100, fp: 100}
benefits: {tp: 500}
currency: USD

slices: [origin, carrier]
gates:
  - {model: production, metric: roc_auc, max_drop: 0.02}
  - {model: production, metric: recall, max_drop: 5%}

report:
  cases: flights
  action: flag
  owner: Airport operations
  notes:
    - >-
      The flights are real (New York, 2013), but the fault is planted: from 26 October, Production's scores at Newark
      (EWR) are divided by 10. The $100 to prepare for a late arrival and the $500 that this saves are assumptions.
