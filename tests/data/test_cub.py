import hashlib
import shutil
from dataclasses import replace

import pytest

from ulcbm_lib.data import cub_files
from ulcbm_lib.errors import InputError


@pytest.fixture
def root(tmp_path, write_cub):
    return write_cub(tmp_path / "data", train=3, test=2)


def test_the_official_split_is_kept(root):
    dataset = cub_files.read(root, None)
    assert dataset.class_names == ["beach", "garden", "night"]
    assert dataset.test.classes == [0, 0, 1, 1, 2, 2]
    assert ["train" in picture.name for picture in dataset.train.pictures] == [True] * 9


def test_later_classes_need_no_images(root):
    shutil.rmtree(root / "cub/CUB_200_2011/images/003.night")
    assert len(cub_files.read(root, 2).train) == 6
    with pytest.raises(InputError, match="CUB lacks .*003.night"):
        cub_files.read(root, None)


def test_text_files_saved_on_windows_read_the_same(root):
    clean = cub_files.read(root, None).fingerprint()
    for path in (root / "cub/CUB_200_2011").glob("*.txt"):
        path.write_text(path.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    assert cub_files.read(root, None).fingerprint() == clean


def test_a_cut_text_file_is_an_error(root):
    (root / "cub/CUB_200_2011/train_test_split.txt").write_text("1 1\n")
    with pytest.raises(InputError, match="cut short"):
        cub_files.read(root, None)


def test_the_archive_is_downloaded_and_unpacked(root, tmp_path, serve, monkeypatch):
    shutil.make_archive(tmp_path / "archive", "gztar", root / "cub")
    content = (tmp_path / "archive.tar.gz").read_bytes()
    url = serve(lambda _: (200, "application/gzip", content))
    checksum = f"md5:{hashlib.md5(content).hexdigest()}"
    monkeypatch.setattr(
        cub_files, "ARCHIVE", replace(cub_files.ARCHIVE, url=url, checksum=checksum)
    )
    cub_files.download(tmp_path / "new")
    assert (
        cub_files.read(tmp_path / "new", None).fingerprint()
        == cub_files.read(root, None).fingerprint()
    )
