"""YOLOv9c (Wang et al., ECCV 2024) without its auxiliary branch: GELAN under the head of YOLOv8."""
