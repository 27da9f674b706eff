"""Keyword arguments as a config's text. The library checks them."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from chasm.errors import UsageError

Settings = dict[str, Any]


def plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic) and value.ndim < 3:
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping | range):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"{type(value).__name__} is no number, text, list or dict")


def json_of(value: Any) -> str:
    try:
        text = json.dumps(value, default=plain, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"a setting cannot be used: {error}") from None
    # The bytes of a file's name that is not UTF-8, as path_from() in the library takes them.
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) + 0x1300), text)


def assign(settings: Settings, key: str, value: Any) -> None:
    """`key` may be a path, as in som.rows or som__rows. No dict inside is changed in place."""
    first, *rest = re.split(r"\.|__", key, maxsplit=1)
    if rest:
        earlier = settings.get(first)
        section = dict(earlier) if isinstance(earlier, Mapping) else {}
        assign(section, rest[0], value)
        value = section
    settings[first] = value


def nested(settings: Mapping[str, Any], **shorthands: tuple[str, Any]) -> Settings:
    """Each shorthand is an argument's config key and value. None leaves the key alone."""
    config: Settings = {}
    for key in sorted(settings, key=len):
        assign(config, key, settings[key])
    for name, (key, value) in shorthands.items():
        earlier: Any = config
        for part in key.split("."):
            earlier = earlier.get(part) if isinstance(earlier, Mapping) else None
        if value is not None and earlier is not None and earlier != value:
            raise UsageError(f'{name} is {value!r}, but "{key}" is {earlier!r}; give one of them')
        if value is not None:
            assign(config, key, value)
    return config


def differences(settings: Settings, base: Settings) -> Settings:
    found = {
        key: differences(value, base[key])
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in settings.items()
        if value != base.get(key)
    }
    return {key: value for key, value in found.items() if value != {}}
