"""`ulcbm figures`: drawing a folder of tables again."""

from pathlib import Path

from ulcbm_lib.errors import InputError
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.run.figures import draw


def redraw(folder: Path) -> list[str]:
    """Draw every figure whose table is in `folder`, and return their names."""
    names = [name for name in FIGURES if (folder / f"{name}.csv").exists()]
    if not names:
        raise InputError(f"There is no result table in {folder}. Give the figures folder of a run.")
    for name in names:
        try:
            draw(folder / f"{name}.csv")
        except InputError:
            raise
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{folder / name}.csv is not a result table ({str(error).strip()}). "
                "Restore it, or run its notebook again."
            ) from error
    return names
