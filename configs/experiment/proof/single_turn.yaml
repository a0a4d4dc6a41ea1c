# @package _global_
# The script's turns, joined into one message.
defaults:
  - proof/baseline
  - _self_
user: one_message
