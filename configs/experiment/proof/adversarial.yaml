# @package _global_
# The game as it was fixed before the runs. A task's defaults may follow their results, and this may not.
defaults:
  - override /task: shop
  - _self_
reward:
  name: zero_sum
batch:
  replay_share: 0.25
league:
  share: 0.25
  scenarios: 0
