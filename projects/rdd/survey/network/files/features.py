"""What every kind of road file gives."""

from dataclasses import dataclass

import numpy as np

from rdd.survey.network.files.columns import Cells, Columns


@dataclass(frozen=True)
class Features:
    """Rows of a file, in its order. `shapes` are in longitude and latitude."""

    numbers: list[int]
    shapes: np.ndarray
    cells: Cells
    columns: Columns
    crs_in_feet: bool = False
