"""`sharded`: problems in the format of Lost in Conversation (arXiv 2505.06120), told one shard at a time."""

from sparring.tasks.sharded.task import Sharded

__all__ = ["Sharded"]
