# @package _global_
# `shop` at sizes that two cores can bear.
defaults:
  - shop
  - _self_
target: {lr: 3.0e-5}
simulator: {lr: 6.0e-5}
warmup: {steps: 100, target_share: 0.3, batch: 8}
schedule: {rounds: 2, simulator_steps: 6, target_steps: 6}
batch: {scenarios: 16, group_size: 4}
eval: {scenarios: 64, runs: 1, probes: 64}
learner: {idle: keep, checkpoint_every: 50}
