# @package _global_
# The scripted user, on which the simulator is warmed up.
defaults:
  - /experiment/proof/baseline
  - _self_
user: scripted
