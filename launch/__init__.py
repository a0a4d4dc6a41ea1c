"""The command line, Hydra, and Ray start-up."""
