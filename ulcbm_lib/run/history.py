"""What a kernel has executed, set against the saved notebook."""

from typing import Any

from IPython.core.getipython import get_ipython

from ulcbm_lib.run.saved import SavedNotebooks, code_of


def executed_cells() -> list[str]:
    """Down to the one at work. It is empty where no history is kept."""
    shell: Any = get_ipython()
    return [cell for cell in shell.history_manager.input_hist_raw if cell] if shell else []


class History:
    """It begins with the cell that opens the `Run`."""

    def __init__(self, stage: str, notebooks: SavedNotebooks) -> None:
        self._stage = stage
        self._folder = notebooks.folder
        self._saved = code_of(notebooks.sources(stage))
        self._ever_saved = set(self._saved)
        self._until_run = executed_cells()

    def unless_as_saved(self) -> list[str]:
        """The executed cells, unless they are the saved ones from the first on, each once."""
        if not self._until_run:
            return []
        opening = next((number for number, cell in enumerate(self._saved, 1) if "Run(" in cell), 1)
        since = executed_cells()[len(self._until_run) :]
        executed = code_of(self._until_run)[-opening:] + code_of(since)
        return [] if executed == self._saved[: len(executed)] else executed

    def has_unsaved_edits(self) -> bool:
        """For a message alone: whether a cell ran that was in no saved version that we saw."""
        if not (executed := self.unless_as_saved()):
            return False
        self._ever_saved.update(code_of(SavedNotebooks(self._folder).sources(self._stage)))
        return not self._ever_saved.issuperset(executed)
