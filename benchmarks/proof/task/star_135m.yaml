# @package _global_
# `star` at the sizes of the experiment.
defaults:
  - star
  - _self_
simulator: {lr: 2.0e-5}
warmup: {steps: 60, target_share: 0.4, batch: 8}
schedule: {rounds: 2, simulator_steps: 4, target_steps: 5}
batch: {scenarios: 16}
eval: {scenarios: 256, runs: 2, probes: 64}
