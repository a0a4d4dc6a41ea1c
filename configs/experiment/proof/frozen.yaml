# @package _global_
# The warmed-up simulator, never updated.
defaults:
  - proof/scripted
  - _self_
user: model
warmup:
  frozen: true
schedule:
  simulator_steps: 0
