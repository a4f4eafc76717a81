custom_imports = dict(imports=["rdd.plugin"])
default_scope = "mmyolo"
# Turns on "${name}": a link to a top-level value, which follows a child config or a flag.
links = dict()

precision = "auto"  # or bf16, fp16, fp32
workers = "auto"
compile_network = False
max_hours = None
resume = False
randomness = dict(seed=0)

env_cfg = dict(cudnn_benchmark=True, mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0))
visualizer = dict(type="mmdet.DetLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])

max_epochs = 180
val_interval = 1
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs="${max_epochs}", val_interval="${val_interval}")
val_cfg = dict(type="RDDValLoop", precision="${precision}")
test_cfg = dict(type="RDDTestLoop", precision="fp32")

optim_wrapper = dict(
    type="RDDOptimWrapper",
    constructor="RDDOptimizerConstructor",
    precision="${precision}",
    clip_grad=dict(max_norm=10.0),
    optimizer=dict(type="SGD", lr=0.01, momentum=0.937, weight_decay=0.0005, nesterov=True),
)
default_hooks = dict(
    start=dict(type="StartHook", compile_network="${compile_network}"),
    schedule=dict(type="ScheduleHook", final_lr_ratio=0.01, nominal_batch_size=64, max_hours="${max_hours}"),
    ema=dict(type="RDDEMAHook"),
    checkpoint=dict(type="SafeCheckpointHook"),
    progress=dict(type="ProgressHook"),
    pictures=dict(type="PicturesHook"),
    logger=dict(type="LoggerHook", interval=50),
)
