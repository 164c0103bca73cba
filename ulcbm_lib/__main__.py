"""The `ulcbm` command as a process of its own."""

import atexit
import gc
import warnings

from ulcbm_lib.commands import cli

YOUNG_OBJECTS = 500_000  # between two collections. Importing torch makes millions, and no garbage


def main() -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata in photos
    atexit.register(gc.freeze)
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
