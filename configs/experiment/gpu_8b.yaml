# @package _global_
# A 7-8B pair on one node of eight 80 GB GPUs, shared by engines and learners. It needs data=FILE.
# The rates and sizes are common starting points; they have not been tuned.
defaults:
  - override /task: sharded
  - override /engine: sglang
  - override /reward: regret

target:
  model: Qwen/Qwen2.5-7B-Instruct
  max_tokens: 1000
  context: 8192
  replicas: 2
  tensor_parallel: 2
  lr: 1.0e-6
  kl: 0.001
simulator:
  model: Qwen/Qwen2.5-7B-Instruct
  max_tokens: 64
  context: 8192
  replicas: 2
  tensor_parallel: 2
  lr: 1.0e-6
  kl: 0.02
engine:
  memory_fraction: 0.6
warmup:
  steps: 20
  target_share: 0.0 # a model of this size knows how to answer
  batch: 64
  lr: 1.0e-5
schedule:
  rounds: 10
  simulator_steps: 10
  target_steps: 20
batch:
  scenarios: 64
  group_size: 8
eval:
  scenarios: 200
  runs: 8
  probes: 256
concurrency: 1024
learner:
  ranks: 8
  idle: host
  micro_batch_tokens: 16384
  gradient_checkpointing: true
hardware:
  device: cuda
  dtype: bfloat16
  share_gpus: true
