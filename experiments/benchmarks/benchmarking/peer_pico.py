"""PiCO in PyTorch, with torchvision's augmentation."""

import copy

import torch
from torch import nn
from torch.nn import functional
from torchvision.transforms import v2

from benchmarking.cases import Case
from benchmarking.peer_models import DEVICE, build


class Embedder(nn.Module):
    def __init__(self, case: Case) -> None:
        super().__init__()
        *body, self.last = build(case)
        self.body, width = nn.Sequential(*body), self.last.in_features
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 128))

    def forward(self, inputs):
        features = self.body(inputs)
        return self.last(features), functional.normalize(self.head(features))


class Pico:
    def __init__(self, case: Case, mask, mode: str) -> None:
        self.model, self.mask, self.batch = Embedder(case).to(DEVICE), mask, case.batches[0]
        self.copy = copy.deepcopy(self.model).requires_grad_(False)
        self.optimiser = torch.optim.SGD(self.model.parameters(), 0.01, 0.9, fused=True)
        self.weights, length = mask / mask.sum(1, keepdim=True), round(case.rows * 8192 / 50_000)
        self.queue = functional.normalize(torch.randn(length, 128, device=DEVICE))
        self.queued = torch.full((length,), -1, device=DEVICE)
        self.prototypes = torch.zeros(case.classes, 128, device=DEVICE)
        self.weak = v2.RandomCrop(case.shape[0], 2)
        self.strong = v2.Compose([self.weak, v2.RandAugment(), v2.RandomErasing(1)])
        if mode == "compiled":
            self.objective = torch.compile(self.objective, dynamic=False)

    def view(self, transform, images):
        """On a GPU, PyTorch is spared the loop: the whole batch shares one draw."""
        drawn = transform(images) if DEVICE == "cuda" else torch.stack([*map(transform, images)])
        return (drawn / 255).contiguous(memory_format=torch.channels_last)

    def objective(self, weak, strong, mask, weights):
        (logits, queries), keys = self.model(weak), self.copy(strong)[1]
        labels = logits.masked_fill(~mask, -torch.inf).argmax(1)
        nearest = (queries @ self.prototypes.T).masked_fill(~mask, -torch.inf).argmax(1)
        weights = 0.9 * weights + 0.1 * functional.one_hot(nearest, mask.shape[1])
        scores = queries @ torch.cat([queries, keys, self.queue]).T / 0.07
        own = torch.eye(*scores.shape, dtype=bool, device=DEVICE)
        positives = (labels[:, None] == torch.cat([labels, labels, self.queued])) & ~own
        pull = (scores * positives).sum(1) / positives.sum(1)
        contrast = (scores.masked_fill(own, -torch.inf).logsumexp(1) - pull).mean()
        loss = functional.cross_entropy(logits, weights) + 0.5 * contrast
        return loss, weights, queries.detach(), keys, labels

    def epoch(self, inputs) -> float:
        for rows in torch.randperm(len(inputs), device=DEVICE).split(self.batch):
            images = inputs[rows].permute(0, 3, 1, 2)
            views = self.view(self.weak, images), self.view(self.strong, images)
            found = self.objective(*views, self.mask[rows], self.weights[rows])
            loss, self.weights[rows], queries, keys, labels = found
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            with torch.no_grad():
                torch._foreach_lerp_([*self.copy.parameters()], [*self.model.parameters()], 0.001)
            self.queue = torch.cat([keys, self.queue[: -len(rows)]])
            self.queued = torch.cat([labels, self.queued[: -len(rows)]])
            moved = self.prototypes.index_add(0, labels, queries, alpha=0.01)
            self.prototypes = functional.normalize(moved)
        return loss.item()
