# @package _global_
task:
  class: sparring.tasks.sharded:Sharded
  held_out: 0.1
  held_out_data: null
target:
  max_tokens: 128
simulator:
  max_tokens: 24
