"""Loading by name, from a hub on loopback that serves files and refuses to list them."""

import hashlib
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import transformers

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import hub

COMMIT = "c0ffee" + "0" * 34
PROGRAM = """
import sys
from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import hub
for name in sys.argv[1:]:
    try:
        weights = hub.find_weights(name)
        model = hub.load_network("AutoModel", weights.pinned)
        print(weights.pinned, model.config.n_embd)
    except InputError as error:
        print(error)
"""


def write_model(folder):
    config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=1, vocab_size=9)
    transformers.GPT2Model(config).save_pretrained(folder)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """What loading a whole, a dropped and a forbidden model printed, with an empty cache."""
    folder = tmp_path_factory.mktemp("hub")
    write_model(folder / "model")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = folder / "model" / self.path.rpartition("/")[2]
            found = "/resolve/" in self.path and path.is_file()
            content = path.read_bytes() if found else b""
            self.send_response(403 if "forbidden" in self.path else 200 if found else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(content + self.path[:9].encode()).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return b"" if "dropped" in self.path and path.suffix != ".json" else content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(folder / "cache"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        command = [sys.executable, "-c", PROGRAM, "a/whole", "a/dropped", "a/forbidden"]
        printed = subprocess.check_output(command, env=environment, text=True)
        server.shutdown()
    return printed.splitlines()


def test_a_model_loads_with_no_listing_and_its_commit_is_known(loaded):
    assert loaded[0] == f"a/whole@{COMMIT} 8"


def test_an_error_gives_its_real_cause(loaded):
    assert "a/dropped" in loaded[1] and "peer closed connection" in loaded[1]
    assert "a/forbidden" in loaded[2] and "403" in loaded[2]


def test_a_damaged_model_is_named_in_one_line(tmp_path):
    write_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=f"^Could not load the model '{tmp_path}' .*damaged.*$"):
        hub.load_network("AutoModel", tmp_path)
