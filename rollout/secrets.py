"""Keeps keys and passwords out of whatever stores or shows a config or an error."""

import os
import re
from collections.abc import Mapping
from typing import Any

SECRET_NAME = re.compile(r"(?:^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:key|apikey|token|secret|password|auth|authorization)$")
_SHORTEST = 8  # a shorter value may be a placeholder, and any text may hold it
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(://[^?#\s]*)[?#]\S*")  # a gateway may take its key under any name


def without_secrets(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: without_secrets(item) for key, item in value.items() if not SECRET_NAME.search(str(key))}
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    return _URL_QUERY.sub(r"\1", _URL_LOGIN.sub("", value)) if isinstance(value, str) else value


def without_keys(text: str) -> str:
    """Hides the value of each environment variable that is named like a secret."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and SECRET_NAME.search(name):
            text = text.replace(value, "[hidden]")
    return str(without_secrets(text))
