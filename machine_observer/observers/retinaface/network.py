"""RetinaFace (Deng et al. 2020). Attribute names are those of the published checkpoints."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pareidolab.machine_observer.observers.retinaface.anchors import BGR_MEAN
from pareidolab.machine_observer.observers.retinaface.backbones import BACKBONES, Maps, conv_bn

ANCHORS_PER_CELL = 2


class FeaturePyramid(nn.Module):
    def __init__(self, inputs: tuple[int, int, int], channels: int, leak: float) -> None:
        super().__init__()
        self.output1, self.output2, self.output3 = (conv_bn(count, channels, 1, leak=leak) for count in inputs)
        self.merge1, self.merge2 = (conv_bn(channels, channels, 3, leak=leak) for _ in range(2))

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Maps:
        coarse = self.output3(coarse)
        middle = self.merge2(self.output2(middle) + functional.interpolate(coarse, size=middle.shape[2:]))
        fine = self.merge1(self.output1(fine) + functional.interpolate(middle, size=fine.shape[2:]))
        return fine, middle, coarse


class ContextModule(nn.Module):
    """The context module of SSH (Najibi et al., 2017), which joins receptive fields of 3, 5 and 7 cells."""

    def __init__(self, channels: int, leak: float) -> None:
        super().__init__()
        quarter = channels // 4
        self.conv3X3 = conv_bn(channels, channels // 2, 3)
        self.conv5X5_1 = conv_bn(channels, quarter, 3, leak=leak)
        self.conv5X5_2 = conv_bn(quarter, quarter, 3)
        self.conv7X7_2 = conv_bn(quarter, quarter, 3, leak=leak)
        self.conv7x7_3 = conv_bn(quarter, quarter, 3)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.conv5X5_1(features)
        branches = [self.conv3X3(features), self.conv5X5_2(narrow), self.conv7x7_3(self.conv7X7_2(narrow))]
        return torch.cat(branches, dim=1).relu_()


class OutputHead(nn.Module):
    def __init__(self, channels: int, values: int) -> None:
        super().__init__()
        self.values = values
        self.conv1x1 = nn.Conv2d(channels, ANCHORS_PER_CELL * values, 1)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.conv1x1(features)
        return output.permute(0, 2, 3, 1).reshape(features.shape[0], -1, self.values)


class RetinaFace(nn.Module):
    def __init__(self, backbone: str = "mobilenet") -> None:
        super().__init__()
        self.backbone = backbone
        self.body = BACKBONES[backbone]()
        channels, leak = self.body.pyramid_channels, self.body.leak
        self.fpn = FeaturePyramid(self.body.output_channels, channels, leak)
        self.ssh1, self.ssh2, self.ssh3 = (ContextModule(channels, leak) for _ in range(3))
        self.BboxHead, self.ClassHead, self.LandmarkHead = (
            nn.ModuleList(OutputHead(channels, values) for _ in range(3)) for values in (4, 2, 10)
        )

    def features(self, images: Tensor) -> Maps:
        """Returns the feature maps at strides 8, 16 and 32, which are the input of all output heads."""
        fine, middle, coarse = self.fpn(*self.body(images))
        return self.ssh1(fine), self.ssh2(middle), self.ssh3(coarse)

    def forward(self, images: Tensor, with_landmarks: bool = True) -> tuple[Tensor, ...]:
        """Returns the box offsets, the class logits and, if asked for, the landmarks.

        `images` is (batch, 3, height, width). Each output is (batch, anchors, n), where n is 4, 2 and 10.
        """
        feature_maps = self.features(images)
        wanted = [self.BboxHead, self.ClassHead]
        if with_landmarks:
            wanted.append(self.LandmarkHead)
        outputs = []
        for heads in wanted:
            by_stride = [head(feature_map) for head, feature_map in zip(heads, feature_maps, strict=True)]
            outputs.append(torch.cat(by_stride, dim=1))
        return tuple(outputs)


def network_input(pixels: Tensor) -> Tensor:
    """Converts 8-bit images (batch, height, width[, RGB]) to mean-subtracted BGR (batch, 3, height, width)."""
    bgr = pixels.unsqueeze(-1) if pixels.ndim == 3 else pixels.flip(-1)
    return (bgr - torch.tensor(BGR_MEAN, device=pixels.device)).permute(0, 3, 1, 2)


def move_to_device(network: RetinaFace, device: torch.device) -> RetinaFace:
    """Moves the network to the device, in the channels-last layout in which its convolutions are fastest."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def fused(network: RetinaFace) -> RetinaFace:
    """Returns a copy for inference, in which each batch normalisation is folded into the convolution before it."""
    network = copy.deepcopy(network).eval()
    for block in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(block.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(block, name, fuse_conv_bn_eval(first, second))
                setattr(block, next_name, nn.Identity())
    return network
