# @package _global_
# The scripted user, on which the simulator is warmed up.
defaults:
  - override /task: shop
  - _self_
user: scripted
