import errno
from pathlib import Path

import pytest

from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import read_json, write_json


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    write_json(tmp_path / "a.json", {"name": "café"})

    def half(path, content):
        with path.open("wb") as file:
            file.write(content[:3])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(InputError, match="No space left"):
        write_json(tmp_path / "a.json", {"name": "new"})
    assert [read_json(path) for path in tmp_path.iterdir()] == [{"name": "café"}]


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        read_json(tmp_path / "a.json")
