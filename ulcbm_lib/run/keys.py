"""The one rule for what runs again: a result is used if its key matches, and else is made anew."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ulcbm_lib.older import results as older
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.saved import SavedNotebooks
from ulcbm_lib.run.stages import needed_by, settings_of
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import digest


@dataclass(frozen=True)
class Keys:
    """The keys that the results in a data set's folder should have."""

    notebooks: SavedNotebooks
    settings: Settings
    results: Results
    data: str | None = None  # its fingerprint, or None to take it as each notebook last found it

    def of(self, stage: str, recorded_data: str | None = None) -> str:
        """From the saved code, the settings and data that it reads, and the earlier results."""
        code = self.notebooks.code(stage), self.notebooks.library
        settings = settings_of(stage, self.settings, self.results.folder.name)
        earlier = [(record.get("key"), record.get("digest")) for record in self._earlier(stage)]
        return digest(code, settings, self.data or recorded_data, earlier)

    def matches(self, stage: str, record: dict[str, Any]) -> bool:
        if record and "key" not in record:
            return (
                older.has_todays_code(stage, record, self.notebooks.sources(stage))
                and older.has_inputs(record, self.data, self._earlier(stage))
                and not self.settings.differences(record["settings"])
            )
        return record.get("key") == self.of(stage, record.get("data"))

    def earlier_match(self, stage: str) -> bool:
        earlier = needed_by(stage, self.results.folder.name)
        return all(self.matches(name, self.results.record(name)) for name in earlier)

    def _earlier(self, stage: str) -> list[dict[str, Any]]:
        return [self.results.record(name) for name in needed_by(stage, self.results.folder.name)]


def keys_in(root: Path, notebooks: SavedNotebooks, settings: Settings) -> list[Keys]:
    """For each data set of the settings."""
    return [Keys(notebooks, settings, Results(root / name)) for name in settings.datasets]
