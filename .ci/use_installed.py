"""Use an installed rulecraft as a new user would. The argument is the checkout it came from."""

import subprocess
import sys
from pathlib import Path

import rulecraft

checkout, installed = Path(sys.argv[1]), Path(rulecraft.__file__).parent
assert checkout not in installed.parents, "rulecraft was imported from the checkout"

for folder, home in (
    (checkout / "rulecraft", installed),
    (checkout / "exporters", installed / "exporters"),
):
    for source in folder.rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            assert (home / source.relative_to(folder)).is_file(), f"{source} was not installed"
assert not (installed.parent / "exporters").exists(), "exporters was installed at the top level"

credit = checkout / "examples" / "credit.csv"
for arguments in (
    ["fit", credit, "--target", "Status", "-o", "model.json"],
    ["predict", "model.json", credit, "-o", "scored.csv"],
    ["export", "model.json", "--to", "sql", "--dialect", "postgres", "-o", "rules.sql"],
    ["report", "model.json", credit, "-o", "report.html"],
    ["verify", "model.json", credit],
):
    subprocess.run([Path(sys.executable).with_name("rulecraft"), *arguments], check=True)
