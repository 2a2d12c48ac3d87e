name: flights-before
title: Late flights, before the fix
target: late
time: day
group: day   # a day's flights share its weather
datasets:
  train: train.csv
  test: flights.csv

models:
  timetable: {predictions: p_late, threshold: 0.2, label: Timetable model}
champion: timetable

# Assumptions.
costs: {tp: 100, fp: 100}
benefits: {tp: 500}
currency: USD

slices: [carrier]
segments: [hour, carrier, dest, humidity, wind, visibility]

report:
  cases: flights
  action: flag
  notes:
    - >-
      The flights are real (LaGuardia, 2013). The $100 to prepare for a late arrival and the $500 that this saves are
      assumptions.
