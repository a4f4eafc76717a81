"""YOLOv8n, YOLOv9c and YOLOv10l, written here in plain PyTorch under Ultralytics' class and attribute names."""

import torch
from torch import nn
from torch.nn import functional as F


class Conv(nn.Module):
    def __init__(self, inputs, outputs, size=1, stride=1, groups=1, act=nn.SiLU):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
        self.bn, self.act = nn.BatchNorm2d(outputs, eps=1e-3, momentum=1), act()

    def forward(self, x):
        return self.act(self.bn(self.conv(x)))


class Bottleneck(nn.Module):
    def __init__(self, width, add):
        super().__init__()
        self.cv1, self.cv2, self.add = Conv(width, width, 3), Conv(width, width, 3), add

    def forward(self, x):
        return self.cv2(self.cv1(x)) + self.add * x


class C2f(nn.Module):
    def __init__(self, inputs, outputs, depth=1, add=False):
        super().__init__()
        self.cv1, self.cv2 = Conv(inputs, outputs), Conv((2 + depth) * outputs // 2, outputs)
        self.m = nn.ModuleList(Bottleneck(outputs // 2, add) for _ in range(depth))

    def forward(self, x):
        parts = self.cv1(x).chunk(2, dim=1)
        for block in self.m:
            parts += (block(parts[-1]),)
        return self.cv2(torch.cat(parts, dim=1))


def pyramid(x):
    return torch.cat([F.max_pool2d(x, size, 1, size // 2) for size in (1, 5, 9, 13)], dim=1)


class SPPF(nn.Module):
    def __init__(self, width=256):
        super().__init__()
        self.cv1, self.cv2, self.m = Conv(width, width // 2), Conv(2 * width, width), nn.MaxPool2d(5, 1, 2)

    def forward(self, x):
        return self.cv2(pyramid(self.cv1(x)))


class Concat(nn.Module):
    def forward(self, parts):
        return torch.cat(parts, dim=1)


def branches(widths, hidden, outputs, layer=lambda inputs, outputs: Conv(inputs, outputs, 3)):
    return nn.ModuleList(
        nn.Sequential(layer(width, hidden), layer(hidden, hidden), nn.Conv2d(hidden, outputs, 1)) for width in widths
    )


class Detect(nn.Module):
    def __init__(self, widths=(64, 128, 256)):
        super().__init__()
        self.cv2, self.cv3 = branches(widths, 64, 64), branches(widths, widths[0], 2)

    def forward(self, levels):
        return [(classify(x), regress(x)) for x, regress, classify in zip(levels, self.cv2, self.cv3, strict=True)]


class RepConv(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv1, self.conv2 = (Conv(width, width, size, act=nn.Identity) for size in (3, 1))
        self.act = nn.SiLU()

    def forward(self, x):
        return self.act(self.conv1(x) + self.conv2(x))


class RepBottleneck(Bottleneck):
    def __init__(self, width):
        super().__init__(width, add=True)
        self.cv1 = RepConv(width)


class RepCSP(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.cv1, self.cv2, self.cv3 = Conv(width, width // 2), Conv(width, width // 2), Conv(width, width)
        self.m = nn.Sequential(RepBottleneck(width // 2))

    def forward(self, x):
        through, around = self.m(self.cv1(x)), self.cv2(x)
        return self.cv3(torch.cat([through, around], dim=1))


class RepNCSPELAN4(nn.Module):
    def __init__(self, inputs, outputs, half):
        super().__init__()
        self.cv1, self.cv4 = Conv(inputs, 2 * half), Conv(4 * half, outputs)
        self.cv2, self.cv3 = (nn.Sequential(RepCSP(half), Conv(half, half, 3)) for _ in range(2))

    def forward(self, x):
        kept, x = self.cv1(x).chunk(2, dim=1)
        once = self.cv2(x)
        return self.cv4(torch.cat([kept, x, once, self.cv3(once)], dim=1))


class ADown(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.half_width = half = width // 2
        self.cv1, self.cv2 = Conv(half, half, 3, 2), Conv(half, half)

    def forward(self, x):
        x = (x[..., 1:, 1:] + x[..., 1:, :-1] + x[..., :-1, 1:] + x[..., :-1, :-1]) / 4
        pooled = F.max_pool2d(x[:, self.half_width :], 3, 2, 1)
        return torch.cat([self.cv1(x[:, : self.half_width]), self.cv2(pooled)], dim=1)


class SPPELAN(nn.Module):
    def __init__(self):
        super().__init__()
        self.cv1, self.cv5 = Conv(512, 256), Conv(1024, 512)
        self.cv2, self.cv3, self.cv4 = (nn.MaxPool2d(5, 1, 2) for _ in range(3))

    def forward(self, x):
        return self.cv5(pyramid(self.cv1(x)))


def depthwise(width, stride=1, act=nn.SiLU):
    return Conv(width, width, 3, stride, width, act)


class SCDown(nn.Sequential):
    def __init__(self, inputs):
        super().__init__()
        self.cv1, self.cv2 = Conv(inputs, 512), depthwise(512, 2, nn.Identity)


class CIB(nn.Module):
    def __init__(self):
        super().__init__()
        self.cv1 = nn.Sequential(depthwise(256), Conv(256, 512), depthwise(512), Conv(512, 256), depthwise(256))
        self.add = True

    def forward(self, x):
        return self.cv1(x) + x


class C2fCIB(C2f):
    def __init__(self, inputs):
        super().__init__(inputs, 512, 3)
        self.m = nn.ModuleList(CIB() for _ in range(3))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.proj = Conv(256, 512, act=nn.Identity), Conv(256, 256, act=nn.Identity)
        self.pe, self.num_heads = depthwise(256, act=nn.Identity), 4

    def forward(self, x):
        heads = self.qkv(x).flatten(2).unflatten(1, (4, 128)).mT
        attended = F.scaled_dot_product_attention(heads[..., :32], heads[..., 32:64], heads[..., 64:])
        return self.proj(attended.mT.reshape_as(x) + self.pe(heads[..., 64:].mT.reshape_as(x)))


class PSA(nn.Module):
    def __init__(self):
        super().__init__()
        self.cv1, self.cv2, self.attn = Conv(512, 512), Conv(512, 512), Attention()
        self.ffn = nn.Sequential(Conv(256, 512), Conv(512, 256, act=nn.Identity))

    def forward(self, x):
        x = self.cv1(x)
        attended = x[:, 256:] + self.attn(x[:, 256:])
        return self.cv2(torch.cat([x[:, :256], attended + self.ffn(attended)], dim=1))


class v10Detect(Detect):
    def __init__(self, widths=(256, 512, 512)):
        super().__init__(widths)
        self.one2one_cv2 = branches(widths, 64, 64)
        self.cv3, self.one2one_cv3 = (
            branches(widths, 256, 2, lambda inputs, outputs: nn.Sequential(depthwise(inputs), Conv(inputs, outputs)))
            for _ in range(2)
        )

    def forward(self, levels):
        """The one-to-many head's levels, then the one-to-one head's."""
        layers = zip(levels, self.one2one_cv2, self.one2one_cv3, strict=True)
        return super().forward(levels) + [(classify(x), regress(x)) for x, regress, classify in layers]


def reading(sources, layer):
    layer.f = sources
    return layer


def join(lateral, before=None):
    return before or nn.Upsample(scale_factor=2), reading([-1, lateral], Concat())


def yolov8n():
    layers = [Conv(3, 16, 3, 2)]
    for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1)):
        layers += [Conv(width // 2, width, 3, 2), C2f(width, width, depth, add=True)]
    layers += [SPPF(), *join(6), C2f(384, 128), *join(4), C2f(192, 64)]
    layers += [*join(12, Conv(64, 64, 3, 2)), C2f(192, 128), *join(9, Conv(128, 128, 3, 2)), C2f(384, 256)]
    return [*layers, reading([15, 18, 21], Detect())]


def yolov9c():
    block = RepNCSPELAN4
    layers = [Conv(3, 64, 3, 2), Conv(64, 128, 3, 2), block(128, 256, 64), ADown(256), block(256, 512, 128)]
    layers += [ADown(512), block(512, 512, 256), ADown(512), block(512, 512, 256), SPPELAN()]
    layers += [*join(6), block(1024, 512, 256), *join(4), block(1024, 256, 128)]
    layers += [*join(12, ADown(256)), block(768, 512, 256), *join(9, ADown(512)), block(1024, 512, 256)]
    return [*layers, reading([15, 18, 21], Detect((256, 512, 512)))]


def yolov10l():
    layers = [Conv(3, 64, 3, 2), Conv(64, 128, 3, 2), C2f(128, 128, 3, True), Conv(128, 256, 3, 2)]
    layers += [C2f(256, 256, 6, True), SCDown(256), C2f(512, 512, 6, True), SCDown(512), C2fCIB(512), SPPF(512), PSA()]
    layers += [*join(6), C2fCIB(1024), *join(4), C2f(768, 256, 3)]
    layers += [*join(13, Conv(256, 256, 3, 2)), C2fCIB(768), *join(10, SCDown(512)), C2fCIB(1024)]
    return [*layers, reading([16, 19, 22], v10Detect())]


class DetectionModel(nn.Module):
    def __init__(self, layers=None):
        super().__init__()
        self.names, self.model = {0: "Pothole", 1: "manhole"}, nn.Sequential(*layers or yolov8n())
        for layer in self.model:
            vars(layer).setdefault("f", -1)

    def forward(self, x):
        outputs = []
        for layer in self.model:
            x = layer(x if layer.f == -1 else [outputs[index] for index in layer.f])
            outputs.append(x)
        return x
