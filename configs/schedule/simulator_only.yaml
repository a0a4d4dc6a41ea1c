target_steps: 0
