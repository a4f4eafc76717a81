"""YOLOv8's neck, head, assigner and decoder."""
