"""`rdd models`: list the model zoo."""

from rich.console import Console
from rich.table import Table

from rdd import zoo

FIGURES = ("mAP50", "F1", "Leaderboard F1")


def command() -> None:
    """List the zoo's models, with their size and accuracy."""
    table = Table("Name", "Parameters", "GFLOPs", "Weights", "Source", *FIGURES, box=None, pad_edge=False)
    for entry in zoo.entries():
        metadata = entry["Metadata"]
        result = entry.get("Results", [{}])[0]
        table.add_row(
            entry["Name"],
            f"{metadata['Parameters']:,}",
            f"{metadata['FLOPs'] / 1e9:.1f}",
            "bundled" if entry["Weights"] else "-",
            result.get("Source", "").partition(":")[0],
            *[f"{value:.3f}" if (value := result.get("Metrics", {}).get(name)) else "" for name in FIGURES],
        )
    Console(width=200).print(table)
    print(
        "\nSizes are for 4 classes at 640 px. Published figures are the papers' own, on the whole of RDD2022.\n"
        "Measured ones are on a small part of it, so do not compare the two. To get weights: rdd train NAME"
    )
