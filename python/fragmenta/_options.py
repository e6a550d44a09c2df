"""Keyword arguments as the library's options by name. `None` leaves an option at its default."""

import os
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any, Self

from . import _native
from ._errors import OptionError

_declarations = cache(_native.declarations)


@cache
def _takes_bytes(name: str) -> bool:
    return any(option["value_type"] in ("Bytes", "Byte", "OptionalByte", "Secret") for option in _declared(name))


@cache
def _is_repeated(name: str) -> bool:
    return any(option["is_repeated"] for option in _declared(name))


def _declared(name: str) -> list[dict[str, Any]]:
    return [option for options in _declarations().values() for option in options if option["name"] == name]


def encode(options: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    if not options:
        return []
    return [
        (name, _encode(name, value))
        for name, given in options.items()
        if given is not None
        for value in (given if isinstance(given, list | tuple) and _is_repeated(name) else [given])
    ]


def _encode(name: str, value: object) -> bytes:
    match value:
        case os.PathLike() | str() if name.endswith("_file"):
            return os.fsencode(value)
        case str():
            return value.encode(errors="surrogateescape")
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case _ if _takes_bytes(name):  # A number must not pass as its digits.
            raise option_error(name, f"must be bytes or str, not {type(value).__name__}")
        case _ if type(value).__name__ in ("bool", "bool_"):  # NumPy's too
            return b"true" if value else b"false"
        case timedelta():
            return str(value.total_seconds()).encode()
        case float() if value.is_integer():
            return str(int(value)).encode()
        case _ if isinstance(value, float) or hasattr(value, "__index__"):
            return str(value).encode()
    raise option_error(name, f"cannot be a {type(value).__name__}")


def option_error(name: str, problem: str) -> OptionError:
    error = OptionError(f"{name}: {problem}")
    error.message, error.option = str(error), name
    return error


def pairs(name: str, mapping: Mapping[str, str]) -> list[str]:
    """Each item as `KEY=VALUE`."""
    if not isinstance(mapping, Mapping) or not all(isinstance(text, str) for item in mapping.items() for text in item):
        raise option_error(name, "must be a dict of str")
    if any("=" in key for key in mapping):
        raise option_error(name, "a name cannot have '='")
    return [f"{key}={value}" for key, value in mapping.items()]


def arguments(scope: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call, from its `locals()` at the start, with its `**options` among them."""
    named = {name: value for name, value in scope.items() if name not in ("cls", "self", "options", "__class__")}
    return {**named, **scope.get("options", {})}


class Configured:
    """An object that is nothing but the arguments of its `__new__`, and so pickles and prints as them."""

    _arguments: dict[str, Any]

    def with_options(self, **options: Any) -> Self:
        """A copy with some options changed."""
        return type(self)(**self._arguments | options)

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), self._arguments

    def __getstate__(self) -> None:
        return None

    def __repr__(self) -> str:
        defaults = type(self).__new__.__kwdefaults__ or {}
        given = {name: value for name, value in self._arguments.items() if value != defaults.get(name)}
        shown = (f"{name}={'...' if name == 'password' else repr(value)}" for name, value in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"
