"""The picture and the web page that the commands write."""

from pathlib import Path

from vncore.viz.content import Card, Report, View, printable
from vncore.viz.page import write_page
from vncore.viz.picture import write_picture

PAGE_NAME, PICTURE_NAME = "report.html", "report.png"
MAX_CARDS = 48

__all__ = ["MAX_CARDS", "PAGE_NAME", "PICTURE_NAME", "Card", "Report", "View", "printable", "write_report"]


def write_report(folder: Path, report: Report) -> None:
    write_page(folder / PAGE_NAME, report)
    write_picture(folder / PICTURE_NAME, report)
