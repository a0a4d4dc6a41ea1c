# @package _global_
# The script's turns, joined into one message.
defaults:
  - override /task: shop
  - _self_
user: one_message
