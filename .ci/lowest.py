"""Print pip constraints that hold each dependency at the lower bound in pyproject.toml."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
required, extras = project["dependencies"], project["optional-dependencies"].values()
for requirement in chain(required, *extras):
    if found := re.match(r"([\w.-]+)(?:\[.*\])?\s*>=\s*([\w.]+)", requirement):
        print(f"{found[1]}=={found[2]}")
    elif requirement in required:
        raise SystemExit(f"Give {requirement} a lower bound in pyproject.toml.")
