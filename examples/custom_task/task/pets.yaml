# @package _global_
task:
  class: my_task.py:Pets
  people: 3
target:
  max_tokens: 8
simulator:
  max_tokens: 24
