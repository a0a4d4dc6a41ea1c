# @package _global_
# What the arms with a fixed opponent share: the game's settings, with no replays and no league. It is no arm itself.
defaults:
  - /experiment/proof/adversarial
  - _self_
batch:
  replay_share: 0.0
league:
  share: 0.0
