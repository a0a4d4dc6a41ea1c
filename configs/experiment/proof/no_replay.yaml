# @package _global_
defaults:
  - proof/adversarial
  - _self_
batch:
  replay_share: 0.0
