"""A report is one page that holds its own pictures, and needs no network or script."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from ulcbm_lib.store.files import write_bytes
from ulcbm_lib.store.paths import PACKAGE, REPORT


def write_page(template: str, out: Path, **values: Any) -> None:
    loader = jinja2.FileSystemLoader(sorted(PACKAGE.glob("*/templates")))
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    write_bytes(out / REPORT, pages.get_template(template).render(**values).encode())


def uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=80)
    return uri(content.getvalue(), "jpeg")
