"""What a predictor gives for one picture."""

import os

import cv2

from rdd.detections import Detections
from rdd.io.images import read_image
from rdd.io.notebook import picture_html

SHOWN_SIDE = 800


class Prediction(Detections):
    """Detections that show themselves in a notebook: as a table, and for a photo's file as a picture too."""

    def _repr_html_(self) -> str:
        from rdd.io.drawing import draw_detections
        from rdd.io.tables import Table

        assert self.scores is not None
        found = zip(self.names, self.scores, self.boxes, strict=True)
        rows = [[name, f"{score:.2f}", *(f"{side:.0f}" for side in box)] for name, score, box in found]
        table = Table(self.image, ["label", "score", "x1", "y1", "x2", "y2"], rows).as_html()
        if not os.path.isfile(self.image):
            return table
        drawn = draw_detections(read_image(self.image, SHOWN_SIDE).pixels, self)
        return picture_html(cv2.imencode(".jpg", drawn)[1].tobytes()) + table
