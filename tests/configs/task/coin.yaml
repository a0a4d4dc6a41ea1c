# @package _global_
task:
  class: ../coin_task.py:Coin
  break_after: null
target: {max_tokens: 6, context: 256, lr: 1.0e-3}
simulator: {max_tokens: 8, context: 256, lr: 1.0e-3}
