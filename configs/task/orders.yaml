# @package _global_
task:
  class: sparring.tasks.orders:Orders
  turns: 4
  slips: 0.2
  asides: 0.2
  warmup_asides: 0.1
  held_out_asides: 0.4
target:
  max_tokens: 16
simulator:
  max_tokens: 24
