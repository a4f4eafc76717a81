"""A dataset's own split: lists of images, a data.yaml, or the names of its folders and COCO files."""

from collections import defaultdict
from pathlib import Path

from rdd.data.contents import Splits
from rdd.data.files.image_index import ImageIndex
from rdd.data.files.tree import Directory, File, Parts, path_parts, split_named, starts
from rdd.data.findings import Findings, Kind
from rdd.data.layouts.documents import MAX_DATASET_LABEL_BYTES, read_text
from rdd.data.layouts.pairing import Pairing
from rdd.data.layouts.yolo_names import YAML_SUFFIXES, read_yaml

SPLITS_FOLDER = "splits"
# Pascal VOC has lists of the same names for tasks other than detection.
_OTHER_VOC_TASKS = ("Action", "Layout", "Segmentation")


class OwnSplit:
    """Reads a dataset's own split into `splits`. An empty tuple marks an image that is in no list.

    The first source that decides on an image wins. A source without a validation part only marks its test images.
    """

    def __init__(self, directories: list[Directory], pairing: Pairing, findings: Findings) -> None:
        self._by_path = {directory.path: directory for directory in directories}
        self._by_parts = {directory.parts: directory for directory in directories}
        self._images_under: dict[Parts, list[File]] = defaultdict(list)
        for image in dict.fromkeys([*(pair.image for pair in pairing.pairs), *pairing.lost]):
            for start in starts(image.directory.parts):
                self._images_under[start].append(image)
        self._indexes: dict[Parts, ImageIndex] = {}
        self._findings = findings
        self.splits: dict[File, Splits] = {}
        self.sources: dict[str, None] = {}

        lists: dict[Directory, list[File]] = defaultdict(list)
        for file in pairing.lists:
            if file.directory.path.name not in _OTHER_VOC_TASKS:
                lists[file.directory].append(file)
        for directory in [each for each in lists if each.parts[-1:] == (SPLITS_FOLDER,)]:
            self._follow_lists(directory, lists.pop(directory), binding=True)
        for path in pairing.yolo_names.files:
            if path.suffix.lower() in YAML_SUFFIXES and path.parent in self._by_path:
                self._follow_yaml(path)
        for directory, files in lists.items():
            self._follow_lists(directory, files, binding=False)
        self._follow_names(pairing)

    def _decide(self, images: list[File], marks: dict[File, Splits], source: str, binding: bool = False) -> None:
        undecided = [image for image in images if image not in self.splits]
        if undecided and (binding or any("val" in marks.get(image, ()) for image in undecided)):
            for image in undecided:
                self.splits[image] = marks.get(image) or (("test",) if image.directory.split == "test" else ())
            self.sources[source] = None
        elif len(tests := [image for image in undecided if marks.get(image) == ("test",)]) < len(undecided):
            self.splits.update(dict.fromkeys(tests, ("test",)))

    def _scope(self, directory: Directory) -> Directory:
        """The nearest folder, from this one upwards, that has labelled images in it."""
        parts = directory.parts
        while parts and parts not in self._images_under:
            parts = parts[:-1]
        return self._by_parts[parts]

    def _under(self, scope: Directory) -> list[File]:
        return self._images_under.get(scope.parts, [])

    def _listed(self, path: Path, scope: Directory, split: str) -> list[File]:
        if scope.parts not in self._indexes:
            self._indexes[scope.parts] = ImageIndex(self._under(scope))
        images = []
        for line in read_text(path, MAX_DATASET_LABEL_BYTES).splitlines():
            if line.strip():
                images += (found := self._indexes[scope.parts].at_path(line, scope, split))
                if not found and split != "test":  # test images often come without labels
                    self._findings.report(path, Kind.UNMATCHED_SPLIT_ENTRY, f"{line.strip()!r} is not a labelled image")
        return images

    def _follow_lists(self, directory: Directory, files: list[File], binding: bool) -> None:
        scope = self._scope(directory)
        images = self._under(scope)
        if any(image not in self.splits for image in images):
            marks: dict[File, Splits] = {}
            for file in files:
                split = split_named(file.stem) or ""
                _mark(marks, self._listed(file.path, scope, split), split)
            self._decide(images, marks, f"the lists in {directory.path}", binding)

    def _follow_yaml(self, path: Path) -> None:
        content, scope = read_yaml(path), self._by_path[path.parent]
        images = self._under(scope)
        if all(image in self.splits for image in images) or content.get("train") == content.get("val"):
            return
        marks: dict[File, Splits] = {}
        for split in ("train", "val", "test"):
            entries = content.get(split)
            for entry in entries if isinstance(entries, list) else [entries]:
                if isinstance(entry, str):
                    _mark(marks, self._named_in_yaml(entry, scope, split), split)
        # Ignore the file unless its paths give both training and validation images.
        if {("train",), ("val",)} <= set(marks.values()):
            self._decide(images, marks, str(path))

    def _named_in_yaml(self, entry: str, scope: Directory, split: str) -> list[File]:
        """The images under a path in a YAML file.

        It is often from another computer, so its longest ending is matched.
        """
        parts = path_parts(entry)
        for start in range(len(parts)):
            target = (*scope.parts, *parts[start:])
            if target in self._by_parts:
                return self._under(self._by_parts[target])
            parent = self._by_parts.get(target[:-1])
            if parent and any(file.name == target[-1] and file.suffix == ".txt" for file in parent.others):
                return self._listed(parent.path / target[-1], scope, split)
        return []

    def _follow_names(self, pairing: Pairing) -> None:
        groups: dict[Parts, dict[File, Splits]] = defaultdict(dict)
        for pair in pairing.pairs:
            if pair.stated_splits:
                groups[pair.source.directory.above_split][pair.image] = pair.stated_splits
            else:
                split = pair.image.directory.split
                groups[pair.image.directory.above_split][pair.image] = (split,) if split else ()
        for marks in groups.values():
            self._decide(list(marks), marks, "the names of its folders and files")


def _mark(marks: dict[File, Splits], images: list[File], split: str) -> None:
    for image in images:
        if split not in marks.get(image, ()):
            marks[image] = (*marks.get(image, ()), split)
