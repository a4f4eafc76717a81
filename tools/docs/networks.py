"""Diagrams of the two papers' networks, as SVG. Each row is a level of the pyramid, and data flows to the right."""

from dataclasses import dataclass, field
from itertools import pairwise

WIDTH, HEIGHT, BOX_HEIGHT, JOIN_RADIUS = 1000, 520, 36, 11
INK, MUTED, STOCK, CHANGED = "#1d2730", "#55626d", ("#ffffff", "#8f9ba5"), ("#ffd9b3", "#d2600a")
P3, P4, P5 = 190, 310, 430
UPPER, LOWER = (P3 + P4) // 2, (P4 + P5) // 2


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    half_width: float
    half_height: float


@dataclass
class Diagram:
    title: str
    shapes: list[str] = field(default_factory=list)

    def text(self, x: float, y: float, words: str, size: int = 15, style: str = 'text-anchor="middle"') -> None:
        self.shapes.append(f'<text x="{x}" y="{y + 0.35 * size:.1f}" font-size="{size}" {style}>{words}</text>')

    def rectangle(self, x: float, y: float, width: float, height: float, fill: str, stroke: str = "none") -> None:
        place = f'x="{x}" y="{y}" width="{width}" height="{height}"'
        self.shapes.append(f'<rect {place} rx="7" fill="{fill}" stroke="{stroke}" stroke-width="1.5"/>')

    def area(self, left: int, right: int, name: str) -> None:
        self.rectangle(left, 52, right - left, 414, "#edf1f5")
        self.text((left + right) / 2, 70, name, 15, f'text-anchor="middle" font-weight="600" fill="{MUTED}"')

    def box(self, x: float, y: float, name: str, width: int = 84, is_changed: bool = False) -> Node:
        self.rectangle(x - width / 2, y - BOX_HEIGHT / 2, width, BOX_HEIGHT, *(CHANGED if is_changed else STOCK))
        self.text(x, y, name, 15, f'text-anchor="middle" font-weight="{600 if is_changed else 400}"')
        return Node(x, y, width / 2, BOX_HEIGHT / 2)

    def join(self, x: float, y: float) -> Node:
        self.shapes.append(f'<circle cx="{x}" cy="{y}" r="{JOIN_RADIUS}" fill="{MUTED}"/>')
        self.text(x, y, "C", 13, 'text-anchor="middle" fill="white" font-weight="600"')
        return Node(x, y, JOIN_RADIUS, JOIN_RADIUS)

    def flow(self, *nodes: Node) -> None:
        """An arrow from each node to the next. Each pair shares a row or a column."""
        for start, end in pairwise(nodes):
            across, down = (end.x > start.x) - (end.x < start.x), (end.y > start.y) - (end.y < start.y)
            tail = f"{start.x + across * start.half_width},{start.y + down * start.half_height}"
            tip = f"{end.x - across * (end.half_width + 1)},{end.y - down * (end.half_height + 1)}"
            self.shapes.append(f'<path d="M{tail} L{tip}" class="arrow"/>')

    def backbone(self, block: str) -> list[Node]:
        """Returns the stages that give P3, P4 and P5."""
        stem = self.box(105, 112, "Stem, stage 1", 150)
        stages = [self.box(105, y, f"Stage {number}: {block}", 150) for number, y in enumerate((P3, P4, P5), 2)]
        self.flow(stem, *stages)
        return stages

    def heads(self, outputs: list[Node]) -> None:
        for level, output in enumerate(outputs, 3):
            self.flow(output, self.box(938, output.y, f"P{level}: 1/{2**level}", 76))

    def svg(self, settings: list[tuple[int, str, str]]) -> str:
        """Each of `settings` is a place along the bottom, a changed block, and the key that sets it."""
        self.text(16, 27, self.title, 20, 'font-weight="700"')
        self.join(868, 27)
        self.text(886, 27, "concatenate", 15, f'fill="{MUTED}"')
        for x, name, key in settings:
            self.rectangle(x, 476, 16, 16, *CHANGED)
            self.text(x + 24, 484, name, 15, 'font-weight="600"')
            self.text(x + 24, 504, key, 14, 'font-family="ui-monospace, Consolas, monospace"')
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
                f'font-family="system-ui, sans-serif" fill="{INK}">',
                f"<style>.arrow {{ fill: none; stroke: {MUTED}; stroke-width: 1.6; marker-end: url(#tip) }}</style>",
                '<marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">'
                f'<path d="M0,0 L8,4 L0,8 z" fill="{MUTED}"/></marker>',
                '<rect width="100%" height="100%" fill="white"/>',
                *self.shapes,
                "</svg>\n",
            ]
        )


def rdd_yolo() -> str:
    net = Diagram("RDD-YOLO: YOLOv8 with three changes")
    for area in ((16, 410, "Backbone"), (418, 882, "Neck"), (890, 986, "Head")):
        net.area(*area)
    fine, middle, last = net.backbone("C2f")
    simam = net.box(352, P5, "SimAM", is_changed=True)
    net.flow(last, net.box(244, P5, "SPPF", 76), simam)

    joins = [net.join(*place) for place in ((476, P4), (570, P3), (690, P4), (780, P5))]
    blocks = [net.box(x, y, "C2f", 64) for x, y in ((570, P4), (690, P3), (780, P4), (842, P5))]
    ups = [net.box(x, y, "Bilinear", is_changed=True) for x, y in ((476, LOWER), (570, UPPER))]
    downs = [net.box(x, y, "GhostConv", 104, is_changed=True) for x, y in ((690, UPPER), (780, LOWER))]
    net.flow(Node(476, P5, 0, 0), ups[0], joins[0], blocks[0], ups[1], joins[1], blocks[1])
    net.flow(blocks[1], downs[0], joins[2], blocks[2], downs[1], joins[3], blocks[3])
    for source, join in zip((middle, fine, blocks[0], simam), joins, strict=True):
        net.flow(source, join)
    net.heads(blocks[1:])
    return net.svg(
        [
            (16, "Attention without parameters", "model.backbone.plugins"),
            (350, "Smooth upsampling", "model.neck.upsample_cfg"),
            (680, "Cheaper stride-2 convolution", "model.neck.downsample_cfg"),
        ]
    )


def yolov7_ca() -> str:
    net = Diagram("YOLOv7-CA: YOLOv7 with Coordinate Attention")
    for area in ((16, 190, "Backbone"), (198, 882, "Neck"), (890, 986, "Head")):
        net.area(*area)
    reduced = [net.box(254, y, name, 92) for y, name in ((P3, "Conv"), (P4, "Conv"), (P5, "SPPCSPC"))]
    for stage, layer in zip(net.backbone("ELAN"), reduced, strict=True):
        net.flow(stage, layer)

    joins = [net.join(*place) for place in ((328, P4), (384, P3), (508, P4), (632, P5))]
    blocks = [net.box(x, y, "ELAN", 56) for x, y in ((384, P4), (440, P3), (564, P4), (688, P5))]
    gates = [net.box(x, y, "CA", 44, True) for x, y in ((508, P3), (632, P4), (756, P5))]
    ups = [net.box(x, y, "Conv, up", 84) for x, y in ((328, LOWER), (384, UPPER))]
    downs = [net.box(508, UPPER, "Down", 64), net.box(632, LOWER, "Down", 64)]
    net.flow(Node(328, P5, 0, 0), ups[0], joins[0], blocks[0], ups[1], joins[1], blocks[1], gates[0])
    net.flow(gates[0], downs[0], joins[2], blocks[2], gates[1], downs[1], joins[3], blocks[3], gates[2])
    for source, join in zip((reduced[1], reduced[0], blocks[0], reduced[2]), joins, strict=True):
        net.flow(source, join)
    outputs = [net.box(836, gate.y, "RepConv", 80) for gate in gates]
    for gate, output in zip(gates, outputs, strict=True):
        net.flow(gate, output)
    net.heads(outputs)
    return net.svg([(16, "CA: attention along rows and along columns", "model.neck.attention_cfg")])
