# @package _global_
# The game on `orders` at length, with a probe of the contest after each phase.
task:
  warmup_asides: 0.0  # a target that has been shown asides leaves the simulator no weakness to find
target:
  lr: 4.0e-5
reward:
  partial_credit: 0.75
batch:
  scripted_share: 0.5
schedule:
  rounds: 2
  simulator_steps: 5
  target_steps: 3  # after five, the simulator may have nothing left to find; see docs/results.md
eval:
  probes: 64
learner:
  idle: keep
