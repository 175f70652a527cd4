"""Users' names may have letters that Matplotlib's own font lacks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text


@contextmanager
def letters_covered(artist: Artist) -> Iterator[set[str]]:
    """Give its texts, before the block and after it, the installed fonts that they need.

    Gives the letters that no font has, in place of Matplotlib's warning about each.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield _cover(artist)
    _cover(artist)


def _cover(artist: Artist) -> set[str]:
    lacking = set()
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        families = {letter: _family_with(letter) for letter in text.get_text() if not letter.isspace()}
        lacking |= {letter for letter, family in families.items() if not family}
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, families.values())])))
    return lacking


@cache
def _family_with(letter: str) -> str | None:
    usual = get_font(findfont(FontProperties()))
    if usual.get_char_index(ord(letter)):
        return usual.family_name
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if is_plain and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None
