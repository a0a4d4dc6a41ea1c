# @package _global_
# `shop` at the sizes of the small model.
defaults:
  - shop
  - _self_
target: {context: 768, lr: 2.0e-4}
simulator: {context: 768, lr: 4.0e-4}
warmup: {steps: 200, target_share: 1.0, batch: 16, lr: 1.0e-3}
schedule: {rounds: 3, simulator_steps: 12, target_steps: 14}
batch: {scenarios: 16, group_size: 4}
eval: {scenarios: 64, runs: 2, probes: 128}
learner: {idle: keep, micro_batch_tokens: 2048, checkpoint_every: 50}
