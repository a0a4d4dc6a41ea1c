# @package _global_
task:
  class: paints.py:Paints
target: {max_tokens: 6, context: 256, lr: 5.0e-4}
simulator: {max_tokens: 16, context: 256, lr: 3.0e-4}
warmup: {steps: 1000, target_share: 1.0, batch: 16, lr: 3.0e-3}
batch: {scenarios: 16, group_size: 4}
eval: {scenarios: 256, runs: 2}
learner: {idle: keep, micro_batch_tokens: 8192, checkpoint_every: 50}
