# `train_defaults` is made from the dataclasses in rl/config.py. Later entries override earlier ones.
defaults:
  - train_defaults
  - task: orders
  - engine: auto
  - algorithm: grpo
  - reward: null  # the task's own, or else zero_sum
  - experiment: null
  - schedule: alternate
  - _self_
