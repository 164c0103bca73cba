"""The ways in which people write yes and no."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from ulcbm_lib.errors import InputError

# Besides people's words, those that spreadsheets write for true and false in their languages.
YES = "1 yes y t true present ja oui sí si wahr vrai verdadero vero verdadeiro waar sant sand sann "
YES += "tosi prawda pravda igaz doğru истина x + ✓ ✔"
NO = "0 no n f false absent nein non nee falsch faux falso onwaar falskt falsk usann epätosi "
NO += "fałsz nepravda hamis yanliş yanlış ложь -1 - ✗ ✘"
ANSWERS = dict.fromkeys(YES.split(), True) | dict.fromkeys(NO.split(), False)
MISSING = ("?", "na", "n/a", "#n/a", "<na>", "nan", "null")  # what programs write for an empty cell
UNKNOWN = (*MISSING, "unknown", "unsure")

Cells = Mapping[int, str]  # by line


def plain(cell: str) -> str:
    """`TRUE`, `+1` and `1.0` -> `true`, `1` and `1`."""
    word = re.sub("[−–]", "-", unicodedata.normalize("NFKC", cell).casefold())
    return re.sub(r"([.,]0*)?(?<=\d)e\+0+$|[.,]0*$|^\+(?=\d)|\ufe0f", "", word)


def answer_of(cell: str) -> bool | None:
    return ANSWERS.get(plain(cell))


def filled(cells: Cells) -> dict[int, str]:
    return {line: cell for line, cell in cells.items() if cell and cell.casefold() not in UNKNOWN}


def read_columns(path: Path, columns: Mapping[str, Cells]) -> dict[str, dict[int, bool]]:
    """Each column's answers. It stops at any cell that could be meant in two ways."""
    lines = {plain(cell): line for cells in columns.values() for line, cell in cells.items()}
    if "-1" in lines and "0" in lines:
        raise InputError(
            f"{path}, line {lines['-1']} has -1, and line {lines['0']} has 0. Does -1 mean no, or "
            "not known? Write 1 for yes, 0 for no, and ? for not known."
        )
    return {name: _column(path, name, cells) for name, cells in columns.items()}


def _column(path: Path, name: str, cells: Cells) -> dict[int, bool]:
    words = {line: plain(cell) for line, cell in filled(cells).items()}
    used = set(words.values())
    doubtful = used - ANSWERS.keys()
    if any(ANSWERS.get(word) for word in used - {"x"}):  # beside a yes, a cross may be a no
        doubtful.add("x")
    if used - {"-", "+", "x", "✓", "✔"}:  # beside words, a dash may be a gap
        doubtful.add("-")
    for line in (line for line, word in words.items() if word in doubtful):
        raise InputError(f"{path}, line {line}: {name!r} is {cells[line]!r}. Write yes, no or ?.")
    answers = {line: ANSWERS[word] for line, word in words.items()}
    if set(answers.values()) == {True} and "" in cells.values():
        raise InputError(
            f"{path}: {name!r} has only yes and empty cells. Does an empty cell mean no? If so, "
            "fill them with no. If it means that nobody has looked, fill them with ?."
        )
    return answers
