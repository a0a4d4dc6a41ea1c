# @package _global_
# The scripted user, with more asides, to suit the development users.
defaults:
  - proof/scripted
  - _self_
task:
  asides: 0.8
