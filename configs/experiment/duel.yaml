# @package _global_
# The default game at length, with a probe of the contest after each phase.
schedule:
  rounds: 2
  simulator_steps: 5
  target_steps: 6
eval:
  scenarios: 48
  probes: 64
learner:
  idle: keep
