name: campaign
title: What budget should we ask for?
target: subscribed
positive: "yes"

datasets:
  calls:
    path: calls.csv   # written by make_data.py
    split: {column: set}

models:
  profile: {predictions: p_profile, label: Profile model}
  history: {predictions: p_history, label: History model}

# Every figure from here on is an assumption.
costs: {tp: 8, fp: 8}   # each call
benefits: {tp: {between: [30, 90]}}   # what a call adds when the customer subscribes
currency: EUR
population: 200000
budget: {per_action: 8}   # no limit, so the report says what to ask for

report:
  cases: customers
  action: call
  notes:
    - >-
      Count only what a call adds. Leave out those who would have bought anyway: if a deposit is worth €120 and half
      of the buyers would have come without a call, a hit earns €60. These rows cannot show how many would.
    - The calls are real (a Portuguese bank, 2008 to 2010). The 200,000 customers and all the money are assumptions.
