"""Text and YAML as people save them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from bs4.dammit import UnicodeDammit

from ulcbm_lib.data import limits
from ulcbm_lib.errors import InputError


@contextmanager
def yaml_errors(source: object) -> Iterator[None]:
    """Turn PyYAML's errors into one line that names `source`."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        if "quoted scalar" in (error.context or "") and error.context_mark:
            raise open_quote(source, error.context_mark.line + 1) from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}, line {line}: {error.problem}. Mend the YAML.") from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not readable text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    """In the encoding that its byte order mark names, or else in UTF-8, or else Windows-1252."""
    content = read_bytes(path)
    text = content and UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in (text or ""):
        raise InputError(f"{path} is not text. Save it as UTF-8 text, or a table as .xlsx.")
    return re.sub(r"\r\n?", "\n", text or "")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.TEXT_BYTES:
            raise InputError(
                f"{path} is above the limit of {limits.TEXT_BYTES:,} bytes. Is it the right file?"
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Mend the path.") from None


def open_quote(source: object, line: int) -> InputError:
    return InputError(f"{source}, line {line}: a quote opens here and is not closed. Close it.")
