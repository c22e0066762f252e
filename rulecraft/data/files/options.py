"""What a user can say about a file, where the file itself leaves doubt."""

from attrs import field, frozen

from rulecraft.errors import RulecraftError, check_choice


def _character(separator: str | None) -> str | None:
    return "\t" if separator in ("tab", r"\t") else separator


def _texts(missing: object) -> tuple[str, ...]:
    many = missing if isinstance(missing, list | tuple | set | frozenset) else [missing]
    return tuple(str(each).strip() for each in many if each is not None)


@frozen(kw_only=True)
class FileOptions:
    """The keywords of `read_table`, which describes them."""

    encoding: str | None = None
    separator: str | None = field(default=None, converter=_character)
    header_line: int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = field(default=(), converter=_texts)
    empty_rows: str = "skip"
    sheet: str | None = None

    def __attrs_post_init__(self) -> None:
        check_choice("decimal mark", self.decimal or ".", (".", ","))
        check_choice("choice for empty rows", self.empty_rows, ("skip", "keep"))
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise RulecraftError(
                f"The separator must be one character or 'tab', not {self.separator!r}."
            )
        if self.header_line is not None and self.header_line < 1:
            raise RulecraftError(f"Lines count from 1, so no header is on line {self.header_line}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise RulecraftError(
                f"Unknown encoding {self.encoding!r}. Give --encoding a name such as cp1252."
            ) from error
