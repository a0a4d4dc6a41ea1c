"""The one place that imports verl. Importing it takes seconds, so the rest of `rl` does that late."""
