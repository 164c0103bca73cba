import runpy

import pytest

from ulcbm_lib.store.fingerprint import code_key

CELLS = '''
import torch
WEIGHT = 0.5


def term(x, power=2):
    """A penalty."""
    return sum(one**power for one in x)  # squares


class Model(torch.nn.Module):
    size = 3

    def __init__(self):
        super().__init__()

    def loss(self, x):
        return WEIGHT * term(x)


def unused():
    return 1
'''


def key(folder, old="", new=""):
    path = folder / f"{len(list(folder.iterdir()))}.py"
    path.write_text(f"{CELLS.replace(old, new)}\nKEY = code_key(Model)")
    return runpy.run_path(str(path), {"code_key": code_key}, "__main__")["KEY"]


@pytest.mark.parametrize(
    "edit", [("0.5", "0.6"), ("**power", "*power"), ("power=2", "power=3"), ("= 3", "= 4")]
)
def test_an_edit_of_anything_that_is_used_changes_the_key(tmp_path, edit):
    assert key(tmp_path, *edit) != key(tmp_path)


@pytest.mark.parametrize(
    "edit", [("A penalty", "More"), ("# squares", ""), ("return 1", "return 2"), ("T * t", "T*t")]
)
def test_prose_and_other_code_do_not(tmp_path, edit):
    assert key(tmp_path, *edit) == key(tmp_path)
