# @package _global_
# The warmed-up simulator, never updated.
defaults:
  - override /task: shop
  - _self_
warmup:
  frozen: true
schedule:
  simulator_steps: 0
