"""Keeps keys and passwords out of whatever stores or shows a config."""

import re
from collections.abc import Mapping
from typing import Any

SECRET_NAME = re.compile(r"(^|[_-])(key|apikey|token|secret|password|authorization)$", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(://[^?#\s]*)[?#]\S*")  # a gateway may take its key under any name


def without_secrets(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: without_secrets(item) for key, item in value.items() if not SECRET_NAME.search(str(key))}
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    return _URL_QUERY.sub(r"\1", _URL_LOGIN.sub("", value)) if isinstance(value, str) else value
