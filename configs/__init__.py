"""Hydra config groups. The defaults themselves are in `sparring.rl.config`."""
