# @package _global_
# `star` at the sizes of the experiment.
defaults:
  - star
  - _self_
simulator: {lr: 2.0e-5}
warmup: {steps: 60, target_share: 0.4, batch: 8}
schedule: {rounds: 2, simulator_steps: 4, target_steps: 4}
reward: {foul_penalty: 0.03}
batch: {scenarios: 16, rematches: 1, demonstrations: true}
eval: {scenarios: 128, runs: 2, probes: 64}
