# @package _global_
task:
  class: sparring.tasks.shop:Shop
  turns: 7
  stalls: 0.3
  delays: 0.3
  quick_fixes: 0.1
  asides: 0.3
  rejections: 0.3
  elsewhere: 0.3
target:
  max_tokens: 12
simulator:
  max_tokens: 40
  lr: 2.0e-5
batch:
  shared_user: true
