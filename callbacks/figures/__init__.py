"""Pictures for the run's folder, and the same as panels for W&B."""

from .clouds import Panel, cloud_figure, label_colors, position_colors, publish_clouds
from .curves import publish_pck

__all__ = ["Panel", "cloud_figure", "label_colors", "position_colors", "publish_clouds", "publish_pck"]
