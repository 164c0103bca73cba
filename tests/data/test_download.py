import hashlib

import pytest

from ulcbm_lib.data.download import Remote
from ulcbm_lib.errors import InputError

CHECKSUM = hashlib.sha256(b"birds").hexdigest()


def test_a_sound_file_is_fetched_once(tmp_path, serve):
    requests = []
    url = serve(lambda body: requests.append(body) or (200, "text/plain", b"birds"))
    for _ in range(2):
        assert Remote("a/b.txt", url, CHECKSUM).fetch(tmp_path).read_bytes() == b"birds"
    assert len(requests) == 1


@pytest.mark.parametrize(("status", "cause"), [(200, "wrong checksum"), (404, "HTTPError")])
def test_an_error_page_leaves_no_file(tmp_path, serve, status, cause):
    url = serve(lambda _: (status, "text/html", b"<html>Sorry</html>"))
    with pytest.raises(InputError, match=f"{cause}.*save it as .*b.txt"):
        Remote("a/b.txt", url, CHECKSUM).fetch(tmp_path)
    assert not list((tmp_path / "a").iterdir())
