# @package _global_
defaults:
  - proof/adversarial
  - _self_
reward:
  simulator:
    zero_sum: null
