first: simulator
