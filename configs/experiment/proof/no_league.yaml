# @package _global_
defaults:
  - proof/adversarial
  - _self_
league:
  share: 0.0
