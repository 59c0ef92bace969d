"""PyTorch's side: data on the device as floats, no DataLoader, fused SGD, channels last."""

import itertools
import math

import torch
from torch import nn

from benchmarking.cases import Case

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BASE_LOSSES = {
    "mae": lambda log_p, p: 2 - 2 * p,
    "mse": lambda log_p, p: 1 - 2 * p + p.square().sum(1, keepdim=True),
    "gce": lambda log_p, p: (1 - (0.7 * log_p).exp()) / 0.7,
    "pce": lambda log_p, p: torch.where(p <= 0.1, math.log(10) + 1 - 10 * p, -log_p),
    "cce": lambda log_p, p: -log_p,
    "focal": lambda log_p, p: -(1 - p + 1e-7).sqrt() * log_p,
    "proden": lambda log_p, p: -log_p,
}


def unit(channels: int, out: int, side: int) -> list[nn.Module]:
    convolution = nn.Conv2d(channels, out, side, padding=side // 2, bias=False)
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True), convolution]


class Bottleneck(nn.Sequential):
    def forward(self, inputs):
        return torch.cat([inputs, super().forward(inputs)], 1)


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
    model = nn.Sequential(*layers, nn.Linear(width, case.classes))
    return model.to(DEVICE, memory_format=torch.channels_last)


def within(logits, mask):
    return logits.masked_fill(~mask, -math.inf).softmax(1)


class TorchRun:
    def __init__(self, case: Case, loss: str, mask, compiled: bool) -> None:
        self.model, self.loss, self.mask = build(case), loss, mask
        self.optimiser = torch.optim.SGD(
            self.model.parameters(), 0.01, 0.9, weight_decay=1e-3, fused=True
        )
        self.weights = mask / mask.sum(1, keepdim=True)
        if loss == "lw-ce":
            self.weights += ~mask / (~mask).sum(1, keepdim=True)
        if compiled:
            self.objective = torch.compile(self.objective, dynamic=False)
            self.renewed = torch.compile(self.renewed, dynamic=False)

    def objective(self, inputs, weights, mask):
        log_p = self.model(inputs).log_softmax(1)
        if self.loss == "lw-ce":
            terms = torch.where(mask, -log_p, -2 * (1 + 1e-7 - log_p.exp()).log())
        else:
            terms = BASE_LOSSES[self.loss](log_p, log_p.exp())
        renewed = within(log_p.detach(), mask) if self.loss == "proden" else None
        return (weights * terms).sum(1).mean(), renewed

    @torch.no_grad()
    def renewed(self, inputs, mask):
        logits = self.model(inputs)
        return within(logits, mask) + within(logits, ~mask)

    def epoch(self, inputs, batch_size: int) -> float:
        self.model.train()
        total = 0.0
        for rows in torch.randperm(len(inputs), device=DEVICE).split(batch_size):
            batch = inputs.index_select(0, rows).permute(0, 3, 1, 2)
            mask = self.mask.index_select(0, rows) if self.loss in ("lw-ce", "proden") else None
            loss, renewed = self.objective(batch, self.weights.index_select(0, rows), mask)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            total += loss.detach()
            if mask is not None:
                self.weights[rows] = self.renewed(batch, mask) if renewed is None else renewed
        return float(total)


class Contender:
    def __init__(self, case: Case, compiled: bool = False) -> None:
        torch.set_flush_denormal(True)  # as XLA does
        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
        torch.compiler.config.recompile_limit = 64
        train, test, masks = (torch.tensor(each, device=DEVICE) for each in case.arrays())
        self.case, self.splits = case, (train / 255, test / 255)
        grid = itertools.product(case.losses, masks, range(case.trials))
        self.runs = [TorchRun(case, loss, mask, compiled) for loss, mask, _ in grid]

    def train(self) -> None:
        for run in self.runs:
            run.epoch(self.splits[0], self.case.batch)

    @torch.inference_mode()
    def evaluate(self) -> None:
        for run, inputs in itertools.product(self.runs, self.splits):
            run.model.eval()
            torch.cat([run.model(block).argmax(1) for block in inputs.split(1024)]).cpu()

    def device_bytes(self) -> int:
        return torch.cuda.max_memory_allocated() if DEVICE == "cuda" else 0
