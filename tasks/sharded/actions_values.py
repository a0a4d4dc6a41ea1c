"""Whether an argument is one that the reference accepts, by the rules of the Berkeley Function Calling Leaderboard."""

from collections.abc import Mapping, Sequence
from typing import Any

OMITTED = ""
"""Among a parameter's accepted values, it says that the parameter may be left out."""

TYPES: dict[str, type] = {
    "any": str,
    "array": list,
    "boolean": bool,
    "dict": dict,
    "float": float,
    "integer": int,
    "number": float,
    "object": dict,
    "string": str,
    "tuple": list,
}

_IGNORED = str.maketrans("'", '"', " ,./-_*^")


def accepts(value: Any, accepted: Sequence[Any], schema: Mapping[str, Any], official: bool) -> bool:
    """Where the accepted values lack the declared type, as the name of a variable does, only an equal value passes."""
    declared, item = _declared(schema), _declared(schema.get("items"))
    value, shown = _converted(value, schema, official), _type_shown(accepted)
    if type(value) not in (declared, shown):
        return False
    if type(value) is declared is list and item and not any(_items_fit(value, item, option) for option in accepted):
        return False
    if shown not in (None, declared):
        return value in accepted
    if declared is dict:
        return any(_same_object(value, option) for option in accepted)
    if declared is list:
        return any(_same_list(value, [] if option == OMITTED else option, item) for option in accepted)
    return _among(value, accepted)


def example(accepted: Sequence[Any]) -> Any:
    """The first accepted value. An object lists the accepted values of each of its keys."""
    return _filled(next((option for option in accepted if option != OMITTED), OMITTED))


def _filled(option: Any) -> Any:
    if isinstance(option, dict):
        return {key: example(values) if isinstance(values, list) else values for key, values in option.items()}
    return list(map(_filled, option)) if isinstance(option, list) else option


def _declared(schema: Any) -> type | None:
    return TYPES.get(str(schema.get("type"))) if isinstance(schema, Mapping) else None


def _type_shown(accepted: Sequence[Any]) -> type | None:
    return next((type(option) for option in accepted if option != OMITTED), None)


def _converted(value: Any, schema: Any, official: bool) -> Any:
    """A whole number passes for a float, and a tuple for a list. The official scorer allows less of both."""
    declared = _declared(schema)
    if type(value) is int and declared is float and value.bit_length() < 1000:
        return float(value)
    if isinstance(value, list | tuple) and declared is list:
        if not official:
            return [_converted(item, schema.get("items"), official) for item in value]
        if schema["type"] == "tuple":
            return list(value)
    return value


def _items_fit(values: list[Any], declared: type, option: Any) -> bool:
    return not isinstance(option, list) or all(type(value) in (declared, _type_shown(option)) for value in values)


def _same_list(values: list[Any], option: Any, item: type | None) -> bool:
    if not isinstance(option, list) or len(values) != len(option):
        return False
    pairs = zip(values, option, strict=True)
    return all(_same_object(value, other) if item is dict else _among(value, [other]) for value, other in pairs)


def _same_object(value: Any, option: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(option, dict) or not value.keys() <= option.keys():
        return False
    return all(
        _among(value.get(key, OMITTED), accepted if isinstance(accepted, list) else [accepted])
        for key, accepted in option.items()
    )


def _among(value: Any, accepted: Sequence[Any]) -> bool:
    return _plain(value) in map(_plain, accepted)


def _plain(value: Any) -> Any:
    return value.translate(_IGNORED).lower() if isinstance(value, str) else value
