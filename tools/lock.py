"""Print the installed versions of the package's dependencies, as requirements-lock.txt."""

import platform
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def closure(requirement: Requirement, seen: set[tuple[str, str]]) -> None:
    for extra in ("", *requirement.extras):
        if (key := (canonicalize_name(requirement.name), extra)) not in seen:
            seen.add(key)
            for needed in map(Requirement, metadata.requires(requirement.name) or []):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    closure(needed, seen)


if __name__ == "__main__":
    found: set[tuple[str, str]] = set()
    closure(Requirement("ulcbm[test,benchmark]"), found)
    machine = f"{platform.system()} with Python {platform.python_version()}"
    print(f"# The versions that made figures/, on {machine}.")
    for name in sorted({name for name, _ in found} - {"ulcbm"}):
        print(f"{name}=={metadata.version(name).partition('+')[0]}")
