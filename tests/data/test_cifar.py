import hashlib
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from ulcbm_lib.data import cifar
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), dtype=np.uint8)


def write(root, order=range(12)):
    def png(pixels):
        content = io.BytesIO()
        Image.fromarray(pixels).save(content, "png")
        return {"bytes": content.getvalue(), "path": None}

    info = {"info": {"features": {"fine_label": {"names": ["aquarium_fish", "cra"]}}}}
    table = pa.table({"img": [png(PIXELS[i]) for i in order], "fine_label": [i % 2 for i in order]})
    (root / "cifar100").mkdir(parents=True)
    for split in ("train", "test"):
        pq.write_table(
            table.replace_schema_metadata({"huggingface": json.dumps(info)}),
            root / "cifar100" / f"{split}-00000-of-00001.parquet",
        )
    return root


def test_names_are_mended_and_pixels_kept(tmp_path):
    dataset = cifar.load("cifar100", Source(write(tmp_path)))
    assert dataset.class_names == ["aquarium fish", "crab"]
    assert np.array_equal(dataset.train.pictures[3].open(), PIXELS[3])


@pytest.mark.parametrize("order", [range(12), range(11, -1, -1)])
def test_a_subset_takes_the_smallest_hashes_whatever_the_order(tmp_path, order):
    subset = cifar.load("cifar100", Source(write(tmp_path, order))).train.subset(2, 2)
    expected = [
        pixels
        for label in (0, 1)
        for pixels in sorted(PIXELS[label::2], key=lambda p: hashlib.sha256(p).digest())[:2]
    ]
    assert subset.classes == [0, 0, 1, 1]
    assert np.array_equal([picture.open() for picture in subset.pictures], expected)


def test_missing_files_say_what_to_put_where(tmp_path):
    with pytest.raises(InputError, match=r"No train-\*.parquet in .*cifar10\. Put the files"):
        cifar.load("cifar10", Source(tmp_path))


def test_an_error_page_is_not_parquet(tmp_path):
    (write(tmp_path) / "cifar100" / "test-00000-of-00001.parquet").write_text("<html>503</html>")
    with pytest.raises(InputError, match="test-00000-of-00001.parquet is not Parquet"):
        cifar.load("cifar100", Source(tmp_path))
