"""A widget that shows a photo, on which two clicks draw a box."""

import io
from collections.abc import Callable

import ipywidgets as widgets
from PIL import Image

CELLS, SIDE = 12, 340  # places to click along a side, and pixels along the photo's longer one


class Canvas:
    """Clear buttons lie over the photo, so it needs no script and no extension of JupyterLab."""

    def __init__(self) -> None:
        self.picture = widgets.Image(layout={"grid_area": "1 / 1", "width": "100%", "margin": "0"})
        clear = {"width": "auto", "height": "100%", "margin": "0", "padding": "0"}
        self.buttons = [
            widgets.Button(layout=clear, style={"button_color": "transparent"})
            for _ in range(CELLS**2)
        ]
        for cell, button in enumerate(self.buttons):
            button.on_click(lambda _, cell=cell: self._click(cell))
        tracks = f"repeat({CELLS}, minmax(0, 1fr))"
        grid = {"grid_area": "1 / 1", "grid_template_columns": tracks, "grid_template_rows": tracks}
        grid |= {"height": "0", "min_height": "100%", "overflow": "hidden"}  # as tall as the photo
        self.grid = widgets.GridBox(self.buttons, layout=grid).add_class("ulcbm-canvas")
        self.widget = widgets.GridBox([self.picture, self.grid], layout={"max_width": "100%"})
        self._first: int | None = None
        self._then: Callable[[list[float]], None] | None = None
        self.ask(None)

    def show(self, image: Image.Image | None) -> None:
        content = io.BytesIO()
        if image:
            image.save(content, "PNG")
            self.widget.layout.width = f"{image.width}px"
        self.picture.value = content.getvalue()

    def ask(self, then: Callable[[list[float]], None] | None) -> None:
        """`then` gets the next box, as shares of the photo. None stops asking."""
        if self._first is not None:
            self.buttons[self._first].style.button_color = "transparent"
        self._first = None
        self._then = then
        self.grid.layout.visibility = "visible" if then else "hidden"

    def _click(self, cell: int) -> None:
        if self._first is None:
            self._first = cell
            self.buttons[cell].style.button_color = "rgba(240, 228, 66, 0.6)"
        elif then := self._then:
            rows, columns = zip(divmod(self._first, CELLS), divmod(cell, CELLS), strict=True)
            self.ask(None)
            then([x / CELLS for x in (min(columns), min(rows), max(columns) + 1, max(rows) + 1)])
