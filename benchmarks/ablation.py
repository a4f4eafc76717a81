"""The RDD-YOLO paper's ablation, at any model size and over several seeds.

    python benchmarks/ablation.py --size n --seeds 3 --out work_dirs/ablation [options of `rdd train`]

Run it again to go on after an interruption. A difference inside the spread means nothing.
"""

import argparse
import json
import statistics
from pathlib import Path

from rdd.cli import main as rdd

VARIANTS = {
    "YOLOv8": (False, False, False),
    "with SimAM": (True, False, False),
    "with GhostConv": (False, True, False),
    "with bilinear": (False, False, True),
    "RDD-YOLO": (True, True, True),
}
FIGURES = {"mAP50": "map50", "mAP50-95": "map50_95", "F1": "best_f1"}


def config_text(size: str, simam: bool, ghost: bool, bilinear: bool) -> str:
    """RDD-YOLO, less the changes that a variant goes without."""
    backbone = {} if simam else {"plugins": None}
    neck = {key: None for key, kept in (("downsample_cfg", ghost), ("upsample_cfg", bilinear)) if not kept}
    return f"_base_ = 'rdd::rdd_yolo_v8{size}.py'\nmodel = {dict(backbone=backbone, neck=neck)!r}\n"


def trained(config: Path, folder: Path, seed: int, options: list[str]) -> dict:
    try:
        rdd(["train", str(config), "--resume", "--work-dir", str(folder), "--seed", str(seed), *options])
    except SystemExit as stop:
        if stop.code:
            raise
    return json.loads((folder / "metrics.json").read_text())


def mean_and_spread(values: list[float]) -> str:
    spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.3f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--size", choices=list("nsmlx"), default="x")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/ablation"))
    args, options = parser.parse_known_args()
    args.out.mkdir(parents=True, exist_ok=True)
    lines = [
        f"| Size {args.size}, mean ± standard deviation of {args.seeds} seeds | {' | '.join(FIGURES)} |",
        "|---" * 4 + "|",
    ]
    for name, changes in VARIANTS.items():
        config = args.out / f"{name.lower().replace(' ', '_')}_{args.size}.py"
        config.write_text(config_text(args.size, *changes))
        runs = [trained(config, args.out / f"{config.stem}-seed{seed}", seed, options) for seed in range(args.seeds)]
        lines.append(
            f"| {name} | {' | '.join(mean_and_spread([run[key] for run in runs]) for key in FIGURES.values())} |"
        )
    (args.out / "table.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
