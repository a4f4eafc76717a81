"""The challenge's entry point: `python inference_script.py IMAGES_DIR OUTPUT_CSV`. It takes `rdd predict`'s options."""

import argparse

from rdd.cli import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("images_dir")
    parser.add_argument("output_csv")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help="A model file. Give it twice: YOLOv7-CA, then YOLOv7-tiny. Default: the two files in weights/.",
    )
    known, others = parser.parse_known_args()
    options = ["--preset=orddc2024", "--format=submission", *(f"--model={model}" for model in known.model)]
    main(["predict", known.images_dir, "--out", known.output_csv, *options, *others])
