"""pljax's models in PyTorch."""

import math

import torch
from torch import nn

from benchmarking.cases import Case

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def unit(channels: int, out: int, side: int) -> list[nn.Module]:
    convolution = nn.Conv2d(channels, out, side, padding=side // 2, bias=False)
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True), convolution]


class Bottleneck(nn.Sequential):
    def forward(self, inputs):
        return torch.cat([inputs, super().forward(inputs)], 1)


class Residual(nn.Module):
    def __init__(self, channels: int, out: int) -> None:
        super().__init__()

        def normed(channels: int, side: int, stride: int) -> nn.Module:
            convolution = nn.Conv2d(channels, out, side, stride, side // 2, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(out))

        first = normed(channels, 3, out // channels)
        self.residual = nn.Sequential(first, nn.ReLU(inplace=True), normed(out, 3, 1))
        self.shortcut = nn.Identity() if out == channels else normed(channels, 1, 2)

    def forward(self, inputs):
        return (self.residual(inputs) + self.shortcut(inputs)).relu_()


def build(case: Case) -> nn.Module:
    layers, width = [nn.Flatten()], math.prod(case.shape)
    if case.model == "mlp":
        for out in (300, 301, 302, 303):
            layers += [
                nn.Linear(width, out, bias=False),
                nn.BatchNorm1d(out),
                nn.ReLU(inplace=True),
            ]
            width = out
    elif case.model == "densenet":
        layers, width = [nn.Conv2d(3, 24, 3, padding=1, bias=False)], 24
        for block in range(3):
            for _ in range(3):
                layers.append(Bottleneck(*unit(width, 48, 1), *unit(48, 12, 3)))
                width += 12
            if block < 2:
                layers += [*unit(width, width // 2, 1), nn.AvgPool2d(2)]
                width //= 2
        layers += [nn.BatchNorm2d(width), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    elif case.model == "convnet":
        layers, width = [], 3
        for index, out in enumerate((128, 128, 128, 256, 256, 256, 512, 256, 128)):
            layers += [nn.Conv2d(width, out, 3, padding=int(index < 6)), nn.BatchNorm2d(out)]
            layers.append(nn.LeakyReLU(0.01, inplace=True))
            layers += [nn.MaxPool2d(2), nn.Dropout2d(0.25)] if index in (2, 5) else []
            width = out
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    elif case.model == "shallow":
        layers, width = [*layers, nn.Linear(width, 500), nn.ReLU(inplace=True)], 500
    elif case.model == "lenet":
        layers, width = [], 84
        for convolution in (nn.Conv2d(1, 6, 5, padding=2), nn.Conv2d(6, 16, 5)):
            layers += [convolution, nn.MaxPool2d(2), nn.ReLU(inplace=True)]
        layers += [nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()]
    elif case.model == "resnet18":
        layers = [nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU()]
        width = 64
        for out in (64, 64, 128, 128, 256, 256, 512, 512):
            layers.append(Residual(width, out))
            width = out
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(width, case.classes))
    return model.to(DEVICE, memory_format=torch.channels_last)
