# @package _global_
# The warmed-up simulator, never updated.
defaults:
  - proof/baseline
  - _self_
warmup:
  frozen: true
schedule:
  simulator_steps: 0
