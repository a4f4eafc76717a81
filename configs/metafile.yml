# Sizes are for 4 classes at 640 px, before folding; a multiply-add counts as two operations.
Collections:
  - Name: RDD-YOLO
    README: README.md
    Metadata:
      Training Data: RDD2022

Models:
  - Name: rdd_yolo_mobile
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_mobile.py
    Metadata: {Parameters: 3395278, FLOPs: 8700000000}
    Weights: rdd://rdd_yolo_mobile
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "measured: 580 images of China, Czechia, India and Japan; see docs/model_card.md"
        Metrics: {mAP50: 0.660, mAP50-95: 0.315, F1: 0.659}
  - Name: rdd_yolo_dino
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_dino.py
    Metadata: {Parameters: 31712462, FLOPs: 141800000000}
    Weights: null
  - Name: rdd_yolo_v8n
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_v8n.py
    Metadata: {Parameters: 2921852, FLOPs: 8100000000}
    Weights: null
  - Name: rdd_yolo_v8s
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_v8s.py
    Metadata: {Parameters: 10773292, FLOPs: 28200000000}
    Weights: null
  - Name: rdd_yolo_v8m
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_v8m.py
    Metadata: {Parameters: 25036380, FLOPs: 78000000000}
    Weights: null
  - Name: rdd_yolo_v8l
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_v8l.py
    Metadata: {Parameters: 42167948, FLOPs: 163500000000}
    Weights: null
  - Name: rdd_yolo_v8x
    In Collection: RDD-YOLO
    Config: configs/rdd_yolo_v8x.py
    Metadata: {Parameters: 65864444, FLOPs: 255200000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {mAP50: 0.625, mAP50-95: 0.364, Leaderboard F1: 0.696}
  - Name: yolov8x_simam
    In Collection: RDD-YOLO
    Config: configs/ablation/yolov8x_simam.py
    Metadata: {Parameters: 68156444, FLOPs: 258100000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {Leaderboard F1: 0.683}
  - Name: yolov8x_ghost
    In Collection: RDD-YOLO
    Config: configs/ablation/yolov8x_ghost.py
    Metadata: {Parameters: 65864444, FLOPs: 255200000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {Leaderboard F1: 0.671}
  - Name: yolov8x_bilinear
    In Collection: RDD-YOLO
    Config: configs/ablation/yolov8x_bilinear.py
    Metadata: {Parameters: 68156444, FLOPs: 258100000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {Leaderboard F1: 0.674}
  - Name: mobile_plain
    In Collection: RDD-YOLO
    Config: configs/ablation/mobile_plain.py
    Metadata: {Parameters: 3428268, FLOPs: 8500000000}
    Weights: null
  - Name: mobile_simam
    In Collection: RDD-YOLO
    Config: configs/ablation/mobile_simam.py
    Metadata: {Parameters: 3428268, FLOPs: 8500000000}
    Weights: null
  - Name: mobile_ghost
    In Collection: RDD-YOLO
    Config: configs/ablation/mobile_ghost.py
    Metadata: {Parameters: 3338508, FLOPs: 8400000000}
    Weights: null
  - Name: mobile_bilinear
    In Collection: RDD-YOLO
    Config: configs/ablation/mobile_bilinear.py
    Metadata: {Parameters: 3428268, FLOPs: 8500000000}
    Weights: null
  - Name: mobile_all
    In Collection: RDD-YOLO
    Config: configs/ablation/mobile_all.py
    Metadata: {Parameters: 3338508, FLOPs: 8400000000}
    Weights: null
  - Name: yolov8n
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov8n.py
    Metadata: {Parameters: 3011612, FLOPs: 8200000000}
    Weights: null
  - Name: yolov8x
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov8x.py
    Metadata: {Parameters: 68156444, FLOPs: 258100000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {mAP50: 0.599, mAP50-95: 0.312, Leaderboard F1: 0.668}
  - Name: yolov5x
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov5x.py
    Metadata: {Parameters: 86238001, FLOPs: 204700000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {Leaderboard F1: 0.636}
  - Name: yolov7x
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov7x.py
    Metadata: {Parameters: 70835306, FLOPs: 188900000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: RDD-YOLO paper, 7:3 split"
        Metrics: {Leaderboard F1: 0.626}
  - Name: yolov7
    In Collection: RDD-YOLO
    Config: configs/yolov7.py
    Metadata: {Parameters: 37212738, FLOPs: 105200000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.661, F1: 0.63}
  - Name: yolov7_ca
    In Collection: RDD-YOLO
    Config: configs/yolov7_ca.py
    Metadata: {Parameters: 37248418, FLOPs: 105200000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.662, F1: 0.649}
  - Name: yolov7_tiny
    In Collection: RDD-YOLO
    Config: configs/yolov7_tiny.py
    Metadata: {Parameters: 6023106, FLOPs: 13200000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.616, F1: 0.61}
  - Name: yolov8l
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov8l.py
    Metadata: {Parameters: 43632908, FLOPs: 165400000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.663, F1: 0.64}
  - Name: yolov9c
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov9c.py
    Metadata: {Parameters: 25532300, FLOPs: 103700000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.663, F1: 0.64}
  - Name: yolov10l
    In Collection: RDD-YOLO
    Config: configs/baselines/yolov10l.py
    Metadata: {Parameters: 25771480, FLOPs: 120900000000}
    Weights: null
    Results:
      - Task: Object Detection
        Dataset: RDD2022
        Source: "published: ORDDC'2024 paper, 90:10 split"
        Metrics: {mAP50: 0.647, F1: 0.62}
  - Name: retinanet
    In Collection: RDD-YOLO
    Config: configs/baselines/retinanet.py
    Metadata: {Parameters: 36392072, FLOPs: 164600000000}
    Weights: null
  - Name: fcos
    In Collection: RDD-YOLO
    Config: configs/baselines/fcos.py
    Metadata: {Parameters: 32120142, FLOPs: 157400000000}
    Weights: null
  - Name: rtmdet_tiny
    In Collection: RDD-YOLO
    Config: configs/baselines/rtmdet_tiny.py
    Metadata: {Parameters: 4874052, FLOPs: 16100000000}
    Weights: null
  - Name: faster_rcnn
    In Collection: RDD-YOLO
    Config: configs/baselines/faster_rcnn.py
    Metadata: {Parameters: 41363556, FLOPs: 182200000000}
    Weights: null
  - Name: dino
    In Collection: RDD-YOLO
    Config: configs/baselines/dino.py
    Metadata: {Parameters: 47546232, FLOPs: 237600000000}
    Weights: null
