# @package _global_
# The game is the one that did best in docs/proof.md.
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
  lr: 2.0e-5
simulator:
  max_tokens: 40
  lr: 2.0e-5
reward:
  name: regret
  partial_credit: 0.75
  simulator:
    stretch: {weight: 4.0}  # wins alone are too rare here to learn from
warmup:
  steps: 150
  target_share: 0.15
  batch: 16
schedule:
  rounds: 2
  simulator_steps: 8
  target_steps: 8
batch:
  scenarios: 32
  shared_user: true
  rematches: 2
  demonstrations: true
  replay_share: 0.25
league:
  share: 0.25
  scenarios: 0
eval:
  scenarios: 64
  probes: 128
