# @package _global_
# The default game.
defaults:
  - override /task: shop
  - _self_
batch:
  replay_share: 0.25
league:
  share: 0.25
  scenarios: 0
