"""Prints the lowest version of each requirement that pyproject.toml allows, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [one for name, group in project["optional-dependencies"].items() if name != "test" for one in group]
for requirement in project["dependencies"] + extras:
    if not requirement.startswith("torch"):  # CI already runs its lowest.
        print(requirement.partition(",")[0].replace(">=", "=="))
