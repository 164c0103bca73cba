"""A key for code: it changes with any edit that could change a result, and not with prose."""

import ast
import dis
import inspect
import re
import textwrap
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from torch import Tensor

from ulcbm_lib.store.files import digest


def code_key(*roots: Any) -> str:
    """A hash of functions or classes, and of all that they name in cells or in their own modules.

    A cell and its exported copy have the same key.
    """
    homes = ("__main__", "ulcbm_lib.method", *(getattr(root, "__module__", "-") for root in roots))
    seen: dict[int, Any] = {}

    def describe(value: Any) -> Any:
        value = inspect.unwrap(getattr(value, "fget", getattr(value, "__func__", value)))
        if isinstance(value, partial):
            return describe([value.func, value.args, value.keywords])
        if isinstance(value, list | tuple | dict):
            return list(map(describe, value.items() if isinstance(value, dict) else value))
        if isinstance(value, Tensor):
            return digest(value.tolist())
        if isinstance(value, str | int | float | None):
            return value
        if not (inspect.isfunction(value) or inspect.isclass(value)):
            return getattr(value, "__name__", type(value).__name__)
        if id(value) in seen or not str(value.__module__).startswith(homes):
            return value.__name__
        seen[id(value)] = value
        if inspect.isclass(value):
            parts = {k: v for k, v in vars(value).items() if k[0] != "_" or inspect.isfunction(v)}
            if is_dataclass(value):  # its special methods have no source
                parts = {k: v for k, v in parts.items() if k == "__post_init__" or k[:2] != "__"}
                parts |= {field.name: field.default for field in fields(value)}
            return describe([value.__bases__, parts])
        names = sorted(_globals_read(value.__code__) & value.__globals__.keys())
        named = [value.__globals__[name] for name in names]
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        source = without_prose(textwrap.dedent(inspect.getsource(value)))
        return [source, describe([named, held, value.__defaults__])]

    return digest(describe(roots))


def _globals_read(code: Any) -> set[str]:
    inner = (_globals_read(one) for one in code.co_consts if inspect.iscode(one))
    read = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return read.union(*inner)


def without_prose(source: str) -> str:
    """Without its comments, docstrings and layout."""
    with suppress(SyntaxError):  # as in IPython's magics, or a lambda cut from its statement
        source = re.sub(r'""".*?"""', "", ast.unparse(ast.parse(source)), flags=re.DOTALL)
    return re.sub(r"\n\s*\n", "\n", source)
