"""Readers of conversations that other programs recorded."""

from sparring.evaluation.logs.lic import EVERY_SHARD, Logged, read_lic
from sparring.evaluation.logs.messages import Recorded, read_messages

__all__ = ["EVERY_SHARD", "Logged", "Recorded", "read_lic", "read_messages"]
