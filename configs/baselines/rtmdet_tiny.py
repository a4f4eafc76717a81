_base_ = "../_base_/mmdet.py"

detector = "mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py"
# Its own learning rate is for 256 images a step, which would give an epoch of road images too few steps.
optim_wrapper = dict(optimizer=dict(lr=0.001))
schedule = dict(nominal_batch_size=16)
max_epochs = 180
