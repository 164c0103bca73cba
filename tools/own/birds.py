"""A user's folder, made from five of CUB's species. Each list ends with three planted concepts."""

import json
import shutil
from pathlib import Path

LISTS = {
    "002.Laysan_Albatross": "white head, pink bill, long wings, white breast, dark brown wings, "
    "long horns, green tail, bushy mane",
    "012.Yellow_headed_Blackbird": "yellow head, yellow breast, black wings, black bill, "
    "black tail, red crest, antlers, long whiskers",
    "014.Indigo_Bunting": "blue head, blue breast, short beak, blue wings, black eye, "
    "hooves, yellow belly, pointed ears",
    "017.Cardinal": "red head, red breast, orange beak, long tail, black eye, "
    "blue wings, curved tusks, rubber wheels",
    "020.Yellow_breasted_Chat": "yellow breast, white belly, olive wings, black beak, long tail, "
    "red head, long horns, fins",
}
CONCEPTS = {name: phrases.split(", ") for name, phrases in LISTS.items()}
TABLES = Path(__file__).parents[2] / "figures" / "own"


def species(data: Path) -> list[Path]:
    return sorted((data / "cub" / "CUB_200_2011" / "images").iterdir())


def write_birds(data: Path, home: Path) -> None:
    """`home` gets the folder birds/ and the file birds.json."""
    for folder in species(data):
        if folder.name in CONCEPTS:
            shutil.copytree(folder, home / "birds" / folder.name)
    (home / "birds.json").write_text(json.dumps(CONCEPTS))
