import numpy as np
import pytest

from ulcbm_lib.data import cub_files, cub_parts
from ulcbm_lib.errors import InputError


def test_a_concept_has_the_parts_that_its_group_names():
    names = ["wing color: blue", "under tail color: black", "size: small", "shape: long-leg bill"]
    parts = [list(row.nonzero()[0] + 1) for row in cub_parts.of_concepts(names)]
    assert parts == [[9, 13], [14], [], []]


def test_places_are_shares_of_each_side(tmp_path, write_cub):
    root = write_cub(tmp_path, train=1, test=1)
    test = cub_files.read(root, None).test
    assert cub_parts.locate(root, test) is None

    path = root / "cub" / "CUB_200_2011" / "parts" / "part_locs.txt"
    path.parent.mkdir()
    path.write_text("2 1 0.0 0.0 0\n4 2 30.0 45.0 1\n")
    places = cub_parts.locate(root, test)
    assert places[1, 1].tolist() == [0.25, 0.5]
    assert np.isfinite(places).sum() == 2

    path.write_text("2 1 0.0 0.0 0\n4 2 30.")
    with pytest.raises(InputError, match="cut short"):
        cub_parts.locate(root, test)
