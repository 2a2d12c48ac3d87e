name: spend
title: Spend forecast, nightly
task: regression
target: spend
datasets: {test: "data/{date-7d}.csv"}
models: {forecast: {predictions: spend_forecast}}
slices: [region]
gates:
  - {metric: mae, max: 9, max_drop: 0.5}
report:
  notes: [The data is artificial.]
