"""How the tests are shared among processes."""

import os

import pytest

from ulcbm_lib.run.runner import KEEP_MEMORY

os.environ.update(KEEP_MEMORY)  # for the workers, and for the kernels that nbval starts

SLOWEST = ("notebooks", "test_pipeline", "test_own_images", "test_edits")


def group_of(item):
    """The notebooks read each other's results, and a file's tests share their runs."""
    return "notebooks" if item.path.suffix == ".ipynb" else item.path.stem


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: group_of(item) not in SLOWEST)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
