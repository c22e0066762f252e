"""How each language's export is put under its driver."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.braces.columns import INT64, cell_type
from rulecraft.exporters.code.c.source import field_names, to_c
from rulecraft.exporters.code.helpers import bare_code
from rulecraft.exporters.code.java.source import to_java
from rulecraft.exporters.code.javascript.module import to_javascript
from rulecraft.exporters.code.names import camel_case
from rulecraft.model.forest import Forest, Model
from rulecraft.model.schema import Column, Value, microseconds
from rulecraft.proof.runners.programs.running import Command, Language, call

# A run is too short for the optimising compiler or a parallel collector to pay.
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def driver(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _write(folder: Path, sources: dict[str, str]) -> list[str]:
    for name, source in sources.items():
        (folder / name).write_text(source, encoding="utf-8")
    return list(sources)


def _javascript(model: Model, source: str, functions: Sequence[str], folder: Path) -> Command:
    names = _write(folder, {"driver.mjs": driver("driver.js"), "rules.mjs": source})
    return ["node", *names, ",".join(map(camel_case, functions))]


def _java(model: Model, source: str, functions: Sequence[str], folder: Path) -> Command:
    code = bare_code(source)
    if not (declared := re.search(r"\bclass\s+(\w+)", code)):
        raise RulecraftError("The file declares no class.")
    package = "".join(f"{each}." for each in re.findall(r"\bpackage\s+([\w.]+)\s*;", code))
    sources = {f"{declared[1]}.java": source, "RulecraftDriver.java": driver("driver.java")}
    options = [*(f"-J{each}" for each in QUICK_JVM), "-encoding", "UTF-8", "-cp", ".", "-d", "."]
    call(["javac", *options, *_write(folder, sources)], folder)
    return java_command(package + declared[1], functions)


def java_command(name: str, functions: Sequence[str]) -> Command:
    methods = ",".join(map(camel_case, functions))
    return ["java", *QUICK_JVM, "-cp", ".", "RulecraftDriver", name, methods]


def _c(model: Model, source: str, functions: Sequence[str], folder: Path) -> Command:
    """The driver includes the export as a header, as its users do."""
    if not (struct := re.search(r"\bstruct (\w+)_row\s*\{([^}]*)\}", bare_code(source))):
        raise RulecraftError("The file declares no struct for a row.")
    prefix, fields = struct[1], set(re.findall(r"(\w+)\s*;", struct[2]))
    lines = [
        f"#define {prefix.upper()}_HEADER_ONLY",
        '#include "rules.c"',
        driver("driver.c"),
        *_c_calls(model, prefix, fields, functions),
    ]
    names = _write(folder, {"rules.c": source, "driver.c": "\n".join(lines) + "\n"})
    compiler = shlex.split(os.environ.get("CC") or "cc")
    call([*compiler, *names, "-o", "driver", "-lm"], folder)
    return [str(folder / "driver")]


def _c_calls(
    model: Model, prefix: str, fields: set[str], functions: Sequence[str]
) -> Iterator[str]:
    """The two functions that driver.c leaves to be defined."""
    label_type = type(model.classes[0]) if model.classes else float
    label = {str: "text", float: "number"}.get(label_type, "integer")
    classes = f"PUT_ALL(put_{label}, {prefix}_classes)" if model.classes else "put_text(NULL)"
    yield f"static void put_classes(void) {{ {classes}; }}"
    yield f"static void answer(void) {{ static struct {prefix}_row row;"
    for column, field in zip(model.tested_columns, field_names(model).values(), strict=True):
        held = cell_type(column) if cell_type(column) in ("number", "text") else "integer"
        yield f"{f'row.{field} = ' * (field in fields)}get_{held}();"
    arrays = {"predict_proba": "probabilities", "reasons": "reasons"}
    arrays |= {"rule_id": "rule_ids"} if isinstance(model, Forest) else {}
    items = {"predict": label, "predict_proba": "number", "rule_id": "integer", "reasons": "text"}
    for i, function in enumerate(functions):
        result, put = f"{prefix}_{function}(&row)", f"put_{items[function]}"
        yield "fputc(',', out);" * (i > 0)
        if function in arrays:
            yield f"struct {prefix}_{arrays[function]} {function} = {result};"
            yield f"PUT_ALL({put}, {function}.of);"
        else:
            yield f"{put}({result});"
    yield "}"


def _java_cell(value: Value, column: Column) -> Value:
    if value is None or cell_type(column) != "integer":
        return value
    assert isinstance(value, int | float)
    if value % 1 or int(value) not in INT64:
        raise ValueError(value)
    return int(value)


def _c_cell(value: Value, column: Column) -> Value:
    if isinstance(value, str) and "\0" in value:
        raise ValueError(value)
    return microseconds(value) if isinstance(value, date) else _java_cell(value, column)


LANGUAGES = {
    "javascript": Language((".mjs", ".js"), to_javascript, _javascript, lambda value, _: value),
    "java": Language((".java",), to_java, _java, _java_cell),
    "c": Language((".c", ".h"), to_c, _c, _c_cell),
}
