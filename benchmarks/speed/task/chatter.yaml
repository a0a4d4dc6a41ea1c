# @package _global_
task:
  class: chatter.py:Chatter
  exchanges: 8
