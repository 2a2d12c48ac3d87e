title: Arrival times, a rule against a model
task: regression
target: arr_delay
time: day
datasets:
  flights: {path: arrivals.csv, window: 1d}   # about 35 flights a day, too few for one night to settle the choice

models:
  rule: {predictions: dep_delay, label: Rule of thumb}   # it lands as late as it left
  boosted: {predictions: forecast, label: Boosted model}
champion: rule

# Assumptions, for each minute.
costs: {over: 20, under: 10}
currency: USD

gates:
  - {model: rule, metric: mae, max_drop: 5}

report:
  cases: flights
  owner: Ground handling
  notes:
    - >-
      The flights are real (Southwest Airlines from New York, 2013). The $20 for each minute that a flight lands before
      its forecast, and the $10 for each minute after it, are assumptions.
