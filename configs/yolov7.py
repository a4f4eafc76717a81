_base_ = "_base_/yolov7l_coco.py"

# The data and schedule of the ORDDC'2024 paper.
max_epochs = 150
val_fraction = 0.1
train_only_folders = ("China_Drone",)
drop_unlabelled = True
sibling_sets = ("pothole",)
crop_side = 1824
