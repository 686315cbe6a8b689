"""TOML text to tables, within the stated limits."""

from pathlib import Path
from typing import Any

import tomli

from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import Table
from rdsb.spec.wording import shown


def read_toml(path: Path) -> Table:
    """The tables of a TOML file."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {reason}; give the path of a spec") from error
    if len(content) > limits.SPEC_BYTES:
        raise InputError(
            f"{path}: is larger than the limit of {limits.SPEC_BYTES:,} bytes for a spec; data "
            'belongs in its own file, named by a marginal with kind = "file"'
        )
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save it as UTF-8") from error
    try:
        table = parse_toml(text, str(path))
    except tomli.TOMLDecodeError as error:
        line_text = text.split("\n")[error.lineno - 1].strip()
        raise InputError(
            f"{path}: line {error.lineno}, column {error.colno}, is not TOML: {error.msg}, in "
            f"{shown(line_text)}{_hint(line_text)}"
        ) from error
    if type(version := table.get("format")) is int and version > limits.FORMAT:
        raise InputError(
            f"{path}: format: is {version}, and this rdsb reads format {limits.FORMAT}; upgrade "
            "rdsb to read it"
        )
    return table


def parse_toml(text: str, source: str) -> Table:
    """The tables of TOML text. Bad syntax is left to the caller, as a TOMLDecodeError."""
    try:
        table = tomli.loads(text)
        _within_limits(table, limits.NESTING)
    except tomli.TOMLDecodeError:
        raise
    except RecursionError:
        raise InputError(
            f"{source}: tables and lists nest deeper than the limit of {limits.NESTING}; "
            "flatten them"
        ) from None
    except ValueError:
        raise InputError(
            f"{source}: holds a whole number of more than 64 bits; write it as in 1e20"
        ) from None
    return table


def require_text(argument: str, option: str) -> None:
    """Refuse a command-line argument whose bytes no spec file could hold."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        raise InputError(f"{option}: {argument!a} is not UTF-8 text; retype or rename it") from None


def _within_limits(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth == 0:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _within_limits(item, depth - 1)
    elif isinstance(value, int) and value.bit_length() > 64:
        raise ValueError


def _hint(line: str) -> str:
    if hidden := [char for char in line if not (char.isprintable() or char == "\t")]:
        return (
            f"; replace the invisible character U+{ord(hidden[0]):04X} with a space or a new line"
        )
    if "\\" in line:
        return "; write a path with / or in 'single quotes'"
    if any(quote in line for quote in "“”„‘’"):
        return '; use plain "quotes"'
    if "=" in line:
        return '; write each key once, text in "quotes", and numbers as in 0.5'
    return "; a line is `key = value`, `[table]` or a `# comment`"
