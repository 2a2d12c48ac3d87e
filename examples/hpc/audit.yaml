name: hpc
title: Job length audit
task: multiclass
target: obs

datasets:
  jobs: hpc_cv.csv

models:
  discriminant:
    label: Cost-aware routing
    predictions: {VF: VF, F: F, M: M, L: L}
  likeliest_class:
    label: Cost-blind routing
    predictions: pred
champion: likeliest_class

# Assumptions: a job put in too short a queue is killed and run again, which is worse than waiting.
costs:
  - {cost: 1}   # any mistake that is not listed
  - {actual: M, predicted: VF, cost: 5}
  - {actual: M, predicted: F, cost: 5}
  - {actual: L, predicted: VF, cost: 10}
  - {actual: L, predicted: F, cost: 10}
  - {actual: L, predicted: M, cost: 5}
currency: USD
population: 100000

report:
  cases: jobs
  notes:
    - >-
      Each computing job is sent to a queue for very fast (VF), fast (F), moderate (M) or long (L) jobs. Both models are
      one linear discriminant (Kuhn and Johnson 2013). The routing in use, the 100,000 jobs and the costs are assumptions.
