"""Learners, credit, the schedule, checkpoints and the training loop."""
