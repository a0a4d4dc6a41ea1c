"""Conversations, templates and masks, players, engines, and the manager that drives them."""
