"""A player behind an OpenAI-compatible endpoint."""

from sparring.rollout.endpoint.address import check_url, public_url
from sparring.rollout.endpoint.player import EndpointPlayer

__all__ = ["EndpointPlayer", "check_url", "public_url"]
