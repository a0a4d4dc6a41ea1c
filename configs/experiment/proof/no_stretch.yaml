# @package _global_
defaults:
  - proof/adversarial
  - _self_
reward:
  simulator:
    stretch: null
