# @package _global_
task:
  class: sparring.tasks.sharded:Sharded
  held_out: 0.1
  held_out_data: null
  kinds: null  # all, or a list of math, actions, code, database, data2text, summary, translation, qa
  official: false  # true reproduces the benchmark's own scorers, faults included
  sandbox: auto  # or bubblewrap, namespaces; none runs model-written code unconfined
  databases: null  # the folder of the SQLite files that `database` records name
target:
  max_tokens: 96
simulator:
  max_tokens: 24
# These conversations are several times as long as those of `orders`, so a first run on a CPU plays fewer.
warmup:
  steps: 12
  batch: 4
schedule:
  simulator_steps: 2
  target_steps: 2
batch:
  scenarios: 3
eval:
  scenarios: 10
