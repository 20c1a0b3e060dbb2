"""RetinaFace (Deng et al. 2020) on MobileNetV1 at width 0.25.

Attribute names are those of the published checkpoint, so that it loads as it is.
"""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

BGR_MEAN = (104.0, 117.0, 123.0)
CHANNELS = 64
ANCHORS_PER_CELL = 2
LEAK = 0.1


def _conv_bn(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(*_conv_bn(inputs, outputs, kernel, stride, groups), nn.LeakyReLU(LEAK, inplace=True))


def _separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(*_block(inputs, inputs, 3, stride, groups=inputs), *_block(inputs, outputs, 1))


class MobileNet(nn.Module):
    output_channels = (64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        self.stage1 = nn.Sequential(
            _block(3, 8, 3, stride=2),
            _separable(8, 16),
            _separable(16, 32, stride=2),
            _separable(32, 32),
            _separable(32, 64, stride=2),
            _separable(64, 64),
        )
        self.stage2 = nn.Sequential(_separable(64, 128, stride=2), *(_separable(128, 128) for _ in range(5)))
        self.stage3 = nn.Sequential(_separable(128, 256, stride=2), _separable(256, 256))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.stage1(images)
        middle = self.stage2(fine)
        return fine, middle, self.stage3(middle)


class FeaturePyramid(nn.Module):
    def __init__(self, inputs: tuple[int, int, int]) -> None:
        super().__init__()
        self.output1, self.output2, self.output3 = (_block(count, CHANNELS, 1) for count in inputs)
        self.merge1, self.merge2 = (_block(CHANNELS, CHANNELS, 3) for _ in range(2))

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        coarse = self.output3(coarse)
        middle = self.merge2(self.output2(middle) + functional.interpolate(coarse, size=middle.shape[2:]))
        fine = self.merge1(self.output1(fine) + functional.interpolate(middle, size=fine.shape[2:]))
        return fine, middle, coarse


class Context(nn.Module):
    """The SSH block: 3, 5 and 7 px receptive fields side by side."""

    def __init__(self) -> None:
        super().__init__()
        quarter = CHANNELS // 4
        self.conv3X3 = nn.Sequential(*_conv_bn(CHANNELS, CHANNELS // 2, 3))
        self.conv5X5_1 = _block(CHANNELS, quarter, 3)
        self.conv5X5_2 = nn.Sequential(*_conv_bn(quarter, quarter, 3))
        self.conv7X7_2 = _block(quarter, quarter, 3)
        self.conv7x7_3 = nn.Sequential(*_conv_bn(quarter, quarter, 3))

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.conv5X5_1(features)
        branches = [self.conv3X3(features), self.conv5X5_2(narrow), self.conv7x7_3(self.conv7X7_2(narrow))]
        return torch.cat(branches, dim=1).relu_()


class Head(nn.Module):
    def __init__(self, values: int) -> None:
        super().__init__()
        self.values = values
        self.conv1x1 = nn.Conv2d(CHANNELS, ANCHORS_PER_CELL * values, 1)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.conv1x1(features)
        return output.permute(0, 2, 3, 1).reshape(len(features), -1, self.values)


class RetinaFace(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = MobileNet()
        self.fpn = FeaturePyramid(MobileNet.output_channels)
        self.ssh1, self.ssh2, self.ssh3 = Context(), Context(), Context()
        self.ClassHead = nn.ModuleList(Head(2) for _ in range(3))
        self.BboxHead = nn.ModuleList(Head(4) for _ in range(3))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, 3, height, width) to box offsets (batch, anchors, 4) and logits (batch, anchors, 2)."""
        fine, middle, coarse = self.fpn(*self.body(images))
        levels = self.ssh1(fine), self.ssh2(middle), self.ssh3(coarse)
        offsets = [head(level) for head, level in zip(self.BboxHead, levels, strict=True)]
        logits = [head(level) for head, level in zip(self.ClassHead, levels, strict=True)]
        return torch.cat(offsets, dim=1), torch.cat(logits, dim=1)


def network_input(pixels: Tensor) -> Tensor:
    """8-bit (batch, height, width[, RGB]) to mean-subtracted BGR (batch, 3, height, width)."""
    bgr = pixels.unsqueeze(-1) if pixels.ndim == 3 else pixels.flip(-1)
    return (bgr - torch.tensor(BGR_MEAN, device=pixels.device)).permute(0, 3, 1, 2)


def fused(network: RetinaFace) -> RetinaFace:
    """A copy for inference, with each batch norm folded into the convolution before it."""
    network = copy.deepcopy(network).eval()
    for block in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (first, second) in enumerate(pairwise(list(block))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                block[index], block[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    return network
