import json
import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from ulcbm_lib.data import scenes


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """No test reads the user's cached outputs or API key. Model weights are shared."""
    monkeypatch.setenv("ULCBM_CACHE", str(tmp_path / "cache"))
    for name in "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def write_cub():
    """Writes generated scenes in CUB's layout, with concept lists, as a folder for --data."""

    def write(root, train=20, test=4, first_test=0):
        names = ["beach", "garden", "night"]
        folder = root / "cub" / "CUB_200_2011"
        rows = []
        for label, name in enumerate(names, start=1):
            (folder / "images" / f"00{label}.{name}").mkdir(parents=True)
            for part, numbers in ("train", range(train)), ("test", range(test)):
                for number in numbers:
                    path = f"00{label}.{name}/{part}_{number}.jpg"
                    number += first_test if part == "test" else 0
                    picture = scenes.draw(f"{part}/{name}/{number}").resize((120, 90))
                    picture.save(folder / "images" / path)
                    rows.append((path, label, int(part == "train")))
        classes = [f"00{label}.{name}" for label, name in enumerate(names, start=1)]
        files = ("images", "image_class_labels", "train_test_split", "classes")
        for file, values in zip(files, [*zip(*rows, strict=True), classes], strict=True):
            lines = [f"{number} {value}\n" for number, value in enumerate(values, start=1)]
            (folder / f"{file}.txt").write_text("".join(lines))
        (root / "cub" / "class_concepts.csv").write_text(
            "class,has_disc_color::yellow,has_disc_color::blue,has_star_color::yellow\n"
            "001.beach,1,0,0\n002.garden,0,1,0\n003.night,0,0,1\n"
        )
        lists = json.dumps({name: [f"A {s}" for s in scenes.CLASSES[name]] for name in names})
        for path in ("label-free-cbm/gpt3_cub_important.json", "labo/CUB/class2concepts.json"):
            (root / "concepts" / path).parent.mkdir(parents=True)
            (root / "concepts" / path).write_text(lists)
        return root

    return write


@pytest.fixture
def open_sample(tmp_path, monkeypatch):
    """Moves into a copy of a stored run, and draws the photos that it learnt from."""

    def copy(sample, photos):
        shutil.copytree(Path(__file__).parent / sample, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        for name in "beach", "night":
            Path("photos", name).mkdir(parents=True)
            for number in range(photos):
                scenes.draw(f"train/{name}/{number}").save(f"photos/{name}/{number}.png")

    return copy


@pytest.fixture
def serve():
    """Starts a server on loopback. `answer(request body)` gives the status, type and content."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, kind, content = answer(
                    self.rfile.read(int(self.headers["Content-Length"] or 0))
                )
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(content)))
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
