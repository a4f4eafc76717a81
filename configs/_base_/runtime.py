custom_imports = dict(imports=["rdd.plugin"])
default_scope = "mmyolo"
# Turns on links: "${name}" takes the top-level value `name`, also where a child config or a flag changes it.
links = dict()

precision = "auto"  # or bf16, fp16, fp32
workers = "auto"
compile_network = "auto"
cuda_graph = "auto"
max_hours = None
resume = False
randomness = dict(seed=0)

# mmengine would force `fork`; None leaves the choice to the platform.
env_cfg = dict(cudnn_benchmark=True, mp_cfg=dict(mp_start_method=None, opencv_num_threads=0))
visualizer = dict(type="mmdet.DetLocalVisualizer", name="visualizer", vis_backends=[dict(type="LocalVisBackend")])

max_epochs = 180
val_interval = 1
best_metric = "map50"  # or map50_95, f1
schedule = dict(final_lr_ratio=0.01, nominal_batch_size=64)
ema = dict(momentum=0.0001, gamma=2000)
teacher = None
teacher_weight = 1.0
unlabelled_sets = ()
train_cfg = dict(
    type="RDDTrainLoop",
    max_epochs="${max_epochs}",
    val_interval="${val_interval}",
    schedule="${schedule}",
    ema="${ema}",
    precision="${precision}",
    max_hours="${max_hours}",
    compile_network="${compile_network}",
    cuda_graph="${cuda_graph}",
    teacher=dict(weights="${teacher}", weight="${teacher_weight}", unlabelled_sets="${unlabelled_sets}"),
)
val_cfg = dict(type="RDDValLoop", precision="${precision}")
test_cfg = dict(type="RDDTestLoop", precision="fp32")

optim_wrapper = dict(
    type="OptimWrapper",
    constructor="RDDOptimizerConstructor",
    clip_grad=dict(max_norm=10.0),
    optimizer=dict(type="SGD", lr=0.01, momentum=0.937, weight_decay=0.0005, nesterov=True),
)
default_hooks = dict(
    loaded=dict(type="LoadedWeightsHook"),
    checkpoint=dict(type="SafeCheckpointHook", best_metric="${best_metric}"),
    progress=dict(type="ProgressHook"),
    pictures=dict(type="PicturesHook"),
    logger=dict(type="LoggerHook", interval=50),
)
log_processor = dict(window_size=1)  # the loop has averaged the losses already
