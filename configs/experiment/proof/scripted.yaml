# @package _global_
# The scripted user, on which the simulator is warmed up.
defaults:
  - /experiment/proof/adversarial
  - _self_
user: scripted
batch:
  replay_share: 0.0
league:
  share: 0.0
