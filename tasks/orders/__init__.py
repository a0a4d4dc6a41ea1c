"""`orders`: a customer gives three details over several turns, and the assistant must end with the right ones."""

from sparring.tasks.orders.task import Orders

__all__ = ["Orders"]
