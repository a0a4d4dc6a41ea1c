# @package _global_
# The default game.
defaults:
  - override /task: shop
  - _self_
league:
  share: 0.25
  scenarios: 0
