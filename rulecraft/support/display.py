"""Users' text on a page or in a picture, where scripts run both ways and emoji join."""

import re

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_SIGNS = "<>=!,;:(){}·→"
_RUN = re.compile(f"[{_RIGHT_TO_LEFT}][^{_SIGNS}]*?(?= ?[{_SIGNS}]|$)")
_ESCAPED_JOINER = re.compile(r"(?<=[^\x00-\x7f])\\u(200[cd])(?=[^\x00-\x7f])")


def isolated(html: str) -> str:
    """HTML in which Hebrew and Arabic words keep their places, with no character added."""
    return re.sub(f"[{_RIGHT_TO_LEFT}]+(?:[ _]+[{_RIGHT_TO_LEFT}]+)*", r"<bdi>\g<0></bdi>", html)


def joined(text: str) -> str:
    """The text with the joiners of its emoji, or Persian words, no longer written as escapes."""
    return _ESCAPED_JOINER.sub(lambda found: chr(int(found[1], 16)), text)


def in_order(text: str) -> str:
    """The text with a left-to-right mark after each Hebrew or Arabic name.

    Without one, the sign and number that follow would be drawn reversed, before the name.
    """
    return text if text.isascii() else _RUN.sub("\\g<0>\u200e", joined(text))
