"""Turns single-turn questions into sharded problems, as arXiv 2505.06120 does."""

from sparring.tasks.sharding.by_model import shard_by_model
from sparring.tasks.sharding.by_rule import shard_by_rule
from sparring.tasks.sharding.questions import Question, read_questions
from sparring.tasks.sharding.shards import MIN_SHARDS, Rejection, Sharding, to_record
from sparring.tasks.sharding.verification import PROTOCOLS, verify

__all__ = [
    "MIN_SHARDS",
    "PROTOCOLS",
    "Question",
    "Rejection",
    "Sharding",
    "read_questions",
    "shard_by_model",
    "shard_by_rule",
    "to_record",
    "verify",
]
