"""YOLOv10l (Wang et al., NeurIPS 2024): YOLOv8l with cheaper blocks, self-attention, and a head that needs no NMS."""
