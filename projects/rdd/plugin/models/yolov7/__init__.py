"""The anchor-based family: YOLOv7, and YOLOv5, whose head it extends."""
