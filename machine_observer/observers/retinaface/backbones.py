"""The two feature extractors of RetinaFace. Each gives maps at strides 8, 16 and 32.

Attribute names are those of the published checkpoints, so that they load as they are.
"""

from torch import Tensor, nn

Maps = tuple[Tensor, Tensor, Tensor]


def conv_bn(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, leak: float | None = None
) -> nn.Sequential:
    """Returns a convolution with batch normalisation, followed by a leaky ReLU unless `leak` is None."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    activation = [] if leak is None else [nn.LeakyReLU(leak, inplace=True)]
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), *activation)


class MobileNet(nn.Module):
    """MobileNetV1 at width 0.25."""

    output_channels = (64, 128, 256)
    pyramid_channels = 64
    leak = 0.1

    def __init__(self) -> None:
        super().__init__()

        def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
            depthwise = conv_bn(inputs, inputs, 3, stride, groups=inputs, leak=self.leak)
            return nn.Sequential(*depthwise, *conv_bn(inputs, outputs, 1, leak=self.leak))

        self.stage1 = nn.Sequential(
            conv_bn(3, 8, 3, stride=2, leak=self.leak),
            separable(8, 16),
            separable(16, 32, stride=2),
            separable(32, 32),
            separable(32, 64, stride=2),
            separable(64, 64),
        )
        self.stage2 = nn.Sequential(separable(64, 128, stride=2), *(separable(128, 128) for _ in range(5)))
        self.stage3 = nn.Sequential(separable(128, 256, stride=2), separable(256, 256))

    def early_layers(self) -> list[nn.Module]:
        """Returns the layers that work at strides 2 and 4, which fine-tuning can freeze."""
        return list(self.stage1)[:4]

    def forward(self, images: Tensor) -> Maps:
        fine = self.stage1(images)
        middle = self.stage2(fine)
        return fine, middle, self.stage3(middle)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_bn(inputs, width, 1)
        self.conv2, self.bn2 = conv_bn(width, width, 3, stride)
        self.conv3, self.bn3 = conv_bn(width, 4 * width, 1)
        self.downsample = conv_bn(inputs, 4 * width, 1, stride) if inputs != 4 * width else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.bn1(self.conv1(features)).relu()
        narrow = self.bn2(self.conv2(narrow)).relu()
        summed: Tensor = self.bn3(self.conv3(narrow)) + self.downsample(features)
        return summed.relu()


class ResNet50(nn.Module):
    output_channels = (512, 1024, 2048)
    pyramid_channels = 256
    leak = 0.0

    def __init__(self) -> None:
        super().__init__()

        def layer(inputs: int, width: int, blocks: int, stride: int) -> nn.Sequential:
            rest = (Bottleneck(4 * width, width, 1) for _ in range(blocks - 1))
            return nn.Sequential(Bottleneck(inputs, width, stride), *rest)

        self.conv1, self.bn1 = conv_bn(3, 64, 7, stride=2)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1, self.layer2 = layer(64, 64, 3, stride=1), layer(256, 128, 4, stride=2)
        self.layer3, self.layer4 = layer(512, 256, 6, stride=2), layer(1024, 512, 3, stride=2)

    def early_layers(self) -> list[nn.Module]:
        return [self.conv1, self.bn1, self.layer1]

    def forward(self, images: Tensor) -> Maps:
        stem = self.maxpool(self.bn1(self.conv1(images)).relu())
        fine = self.layer2(self.layer1(stem))
        middle = self.layer3(fine)
        return fine, middle, self.layer4(middle)


BACKBONES: dict[str, type[MobileNet | ResNet50]] = {"mobilenet": MobileNet, "resnet50": ResNet50}
