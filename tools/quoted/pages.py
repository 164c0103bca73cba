"""Where a page quotes a result.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. A number in a sentence is
followed by `<!-- TABLE.COLUMN KEY=VALUE ... -->`, and is the mean of those rows to as many digits
as it has. `<!-- given -->` follows a number that is no result of ours.
"""

import re
import shlex
from functools import partial

from tools.quoted import (
    claims,
    claims_probcbm,
    claims_ulcbm,
    cost,
    headlines,
    located,
    probcbm,
    ulcbm,
)
from tools.quoted.lookup import ROOT, mean

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TABLES = ulcbm.TABLES | probcbm.TABLES | cost.TABLES | located.TABLES | headlines.TABLES
TABLES["claims_ulcbm"] = partial(claims.claims, claims_ulcbm.claims)
TABLES["claims_probcbm"] = partial(claims.claims, claims_probcbm.claims)
TABLES |= {f"checks_{name}": partial(claims.checks, name) for name in ("cub", "cifar100")}
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
NUMBER = re.compile(r"\d+(?:\.(\d+))?(<!-- ([\w/]+\.\w+) (.*?)-->)")


def refreshed(text: str) -> str:
    def number(found: re.Match[str]) -> str:
        where = dict(pair.split("=") for pair in shlex.split(found[4]))
        return mean(found[3], len(found[1] or ""), **where) + found[2]

    text = BLOCK.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n\n{found[3]}", text)
    return NUMBER.sub(number, text)


def untied(text: str) -> list[str]:
    """The numbers with two decimals or more, outside code, that name no source."""
    prose = re.sub(r"```.*?```|`.*?`|<!--.*?-->", "<>", BLOCK.sub("", text), flags=re.DOTALL)
    return re.findall(r"(?<![\w.])\d+\.\d{2,}(?!\d|\.\d|<>)", prose)
