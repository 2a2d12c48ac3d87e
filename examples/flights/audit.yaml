name: flights
title: Which flights will be late?
target: late
time: day
group: day   # a day's flights share its weather
datasets:
  train: train.csv
  test: flights.csv
features: [hour, carrier, dest, humidity, wind, visibility]

models:
  timetable: {predictions: p_late, threshold: 0.2, label: Timetable model}
  weather:
    label: Weather model
    estimator: sklearn.ensemble.HistGradientBoostingClassifier
    params: {max_depth: 2, max_iter: 60, min_samples_leaf: 300}
champion: timetable

# Assumptions.
costs: {tp: 100, fp: 100}
benefits: {tp: 500}
currency: USD

slices: [carrier]

report:
  cases: flights
  action: flag
  notes:
    - >-
      The flights are real (LaGuardia, 2013). The $100 to prepare for a late arrival and the $500 that this saves are
      assumptions.
