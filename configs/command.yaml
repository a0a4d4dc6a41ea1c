# Every command but `train`. Both `*_defaults` are made from the dataclasses in evaluation/config.py.
# A task's file sizes the seats for training, so `seat_defaults` comes after it.
defaults:
  - command_defaults
  - task: null
  - seat_defaults
  - engine: auto
  - _self_
