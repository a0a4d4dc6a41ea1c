simulator_steps: 0
