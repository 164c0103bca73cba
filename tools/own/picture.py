"""python -m tools.own.picture: the README's explained picture, which is a generated scene."""

import tempfile
from pathlib import Path

from tools.own.birds import TABLES
from ulcbm_lib import fit
from ulcbm_lib.app.predict import explained
from ulcbm_lib.data import scenes

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lists = {name: scenes.CLASSES[name][:4] for name in ("beach", "garden", "night")}
        for name in lists:
            Path(folder, "scenes", name).mkdir(parents=True)
            for number in range(15):
                scenes.draw(f"train/{name}/{number}").save(f"{folder}/scenes/{name}/{number}.png")
        classifier = fit(f"{folder}/scenes", lists, out=f"{folder}/run")
        look = classifier.embed(scenes.draw("test/beach/0"))
        explained(look, classifier.explain(look), {}).save(TABLES / "explained.png")
