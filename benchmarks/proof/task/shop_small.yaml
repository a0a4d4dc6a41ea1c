# @package _global_
# `shop` at the sizes of the small model.
defaults:
  - shop
  - _self_
target: {context: 768, lr: 1.4e-4}
simulator: {context: 768, lr: 8.0e-4}
warmup: {steps: 200, target_share: 1.0, batch: 16, lr: 1.0e-3}
schedule: {rounds: 2, simulator_steps: 24, target_steps: 21}
batch: {scenarios: 16, group_size: 4}
eval: {scenarios: 128, runs: 2, probes: 128}
learner: {idle: keep, micro_batch_tokens: 2048, checkpoint_every: 50}
