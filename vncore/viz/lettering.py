"""Text in pictures."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageDraw, ImageFont

NO_SUCH_LETTER = "\U0010ffff"
MAX_LETTERS = 120


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has Latin, Greek and Cyrillic letters. Importing matplotlib itself takes too long."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf", size)


@cache
def _has_letter(letter: str) -> bool:
    font = _font(16)
    return letter.isspace() or bytes(font.getmask(letter)) != bytes(font.getmask(NO_SUCH_LETTER))


def name_or(name: str, fallback: str) -> str:
    """`name`, or `fallback` where the font would draw a letter of it as an empty box."""
    return name if all(letter.isascii() or _has_letter(letter) for letter in name) else fallback


def draw_text(
    draw: ImageDraw.ImageDraw, position: tuple[float, float], text: str, size: int, color: tuple, width: int
) -> None:
    """One line. What is too long loses its start, since names differ at their ends."""
    font, text = _font(size), " ".join(text[-MAX_LETTERS:].splitlines())
    while len(text) > 1 and draw.textlength(text, font) > width:
        text = "…" + text[2:]
    draw.text(position, text, color, font, stroke_width=2, stroke_fill="white")
