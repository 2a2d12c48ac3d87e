title: Minutes late, one small airline
task: regression
target: arr_delay
time: day
datasets:
  flights: {path: minutes.csv, window: 7d}   # about 15 flights a day, so a week is judged together

models:
  forecast: {predictions: forecast, label: Forecast}

gates:
  - {metric: mae, max_drop: 3}

report:
  cases: flights
  owner: Crew planning
  notes: ["The flights are real (Virgin America from New York, 2013). Errors are in minutes."]
