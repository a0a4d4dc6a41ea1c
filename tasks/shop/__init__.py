"""`shop`: the orders of `orders`, with room for tactics, and with users to measure on that training never meets."""

from sparring.tasks.shop.task import Shop

__all__ = ["Shop"]
