"""The `ulcbm` command as a process of its own."""

import atexit
import ctypes
import gc
import platform
import warnings

from ulcbm_lib.commands import cli

YOUNG_OBJECTS = 500_000  # between two collections. Importing torch makes millions, and no garbage
# glibc's M_MMAP_THRESHOLD and M_TRIM_THRESHOLD. By default it returns a batch's memory to the
# system at once, and a model then spends a tenth of each pass on page faults.
MALLOC = {-3: 2**25, -1: 2**28}


def main() -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata in photos
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        for option, size in MALLOC.items():
            ctypes.CDLL(None).mallopt(option, size)
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
