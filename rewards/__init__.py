"""The referee, the rewards, and the game that they score."""
