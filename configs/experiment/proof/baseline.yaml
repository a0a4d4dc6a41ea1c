# @package _global_
# What the arms with a fixed opponent share. It is no arm itself.
defaults:
  - override /task: shop
  - _self_
reward:
  name: zero_sum
batch:
  replay_share: 0.0
league:
  share: 0.0
  scenarios: 0
