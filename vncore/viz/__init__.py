"""One camera and one palette, for the pictures and the review page."""

from vncore.viz.content import Card, Drawing, Marks, Report, printable
from vncore.viz.page import write_page
from vncore.viz.picture import write_picture

PAGE_NAME, PICTURE_NAME = "report.html", "report.png"

__all__ = [
    "PAGE_NAME",
    "PICTURE_NAME",
    "Card",
    "Drawing",
    "Marks",
    "Report",
    "printable",
    "write_page",
    "write_picture",
]
