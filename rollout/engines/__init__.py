"""Inference engines behind one interface, and the Ray actors that host them."""
