# @package _global_
# The scripted user, tuned by hand for the development users.
defaults:
  - proof/scripted
  - _self_
task:
  asides: 0.8
