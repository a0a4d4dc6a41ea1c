# @package _global_
defaults:
  - proof/adversarial
  - _self_
reward:
  name: zero_sum
