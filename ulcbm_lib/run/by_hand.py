"""What a notebook does only when a person runs it: take changes from others, and keep figures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ulcbm_lib.folder.out import refuse_foreign_results
from ulcbm_lib.run import figures, tables
from ulcbm_lib.run.keys import keys_in
from ulcbm_lib.run.saved import SavedNotebooks
from ulcbm_lib.run.stages import before
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import csv_bytes


def with_inherited(own: Mapping[str, Any], stage: str, notebooks: SavedNotebooks) -> dict[str, Any]:
    """It says where each change comes from, since that may be another notebook."""
    each = {earlier: notebooks.changes(earlier) for earlier in before(stage)} | {stage: dict(own)}
    homes = {key: home for home, changes in each.items() for key in changes}
    for key, home in homes.items():
        print(f"{key} is {each[home][key]!r}, from the first cell of {home}.ipynb.")
    return {key: each[home][key] for key, home in homes.items()}


@dataclass(frozen=True)
class FigureFolder:
    """The figures beside the results in `root`. Each holds only rows whose key matches."""

    root: Path
    notebooks: SavedNotebooks
    settings: Settings

    def gathered(self, name: str) -> pd.DataFrame:
        return tables.gather(name, keys_in(self.root, self.notebooks, self.settings))

    def write(self, name: str, table: pd.DataFrame) -> None:
        refuse_foreign_results(self.root / "figures", [name])
        figures.save(name, table, self.root / "figures")

    def renew(self, names: Iterable[str]) -> None:
        """Those that exist lose the rows which a new result has outdated."""
        for name in names:
            path = self.root / "figures" / f"{name}.csv"
            if path.exists() and csv_bytes(table := self.gathered(name)) != path.read_bytes():
                self.write(name, table)
