"""JSON that can hold any file name."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

NULL = msgspec.Raw(b"null")

_encode = msgspec.json.Encoder().encode


def escape(path: str) -> str:
    """JSON can't hold bytes that are not UTF-8. Each becomes a NUL, which no name holds, and two hex digits."""
    return path if path.isascii() else re.sub("[\udc80-\udcff]", lambda byte: f"\0{ord(byte[0]) & 255:02x}", path)


def unescape(path: str) -> str:
    return re.sub("\0([89a-f][0-9a-f])", lambda code: chr(0xDC00 + int(code[1], 16)), path) if "\0" in path else path


def _converted(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_converted(msgspec.structs.asdict(value), convert))
    if isinstance(value, dict):
        return {_converted(key, convert): _converted(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_converted(item, convert) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def to_json(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return _encode(_converted(value, escape))


def from_json(text: bytes, decode: Callable[[bytes], Any] = msgspec.json.decode) -> Any:
    value = decode(text)
    return _converted(value, unescape) if b"\\u0000" in text else value
