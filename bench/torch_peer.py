"""What the PyTorch peers share: the optimiser, and the talk with torch-peer.js.

Each line of input is a JSON request. One with `parameters` builds a model from those weights. One with `rates`
takes a step at each learning rate, through the batches in turn, and answers with the losses and the time taken.
"""

import json
import math
import sys
import time

import numpy
import torch
from torch import nn


def read_weights(request):
    """The file holds the parameters end to end, as float32."""
    shapes = {name: parameter["shape"] for name, parameter in request["parameters"].items()}
    parts = torch.from_numpy(numpy.fromfile(request["file"], numpy.float32)).split([*map(math.prod, shapes.values())])
    return {name: part.reshape(shape).clone() for (name, shape), part in zip(shapes.items(), parts)}


class Trainer:
    """A model has `prepare`, from our feeds to its own arguments, and maps those to a loss."""

    def __init__(self, model_type, request):
        torch.set_num_threads(request["threads"])
        device = request.get("device", "cpu")
        self.model = model_type(read_weights(request), request).to(device)
        self.max_norm = request["maxGradientNorm"]
        self.learned = [p for p in self.model.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in self.learned if p.dim() > 1], "weight_decay": request["weightDecay"]},
            {"params": [p for p in self.learned if p.dim() == 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)

        def tensor(feed):
            dtype = torch.float32 if feed["float"] else torch.int64
            return torch.tensor(feed["data"], dtype=dtype, device=device).reshape(feed["shape"])

        self.batches = [self.model.prepare({k: tensor(v) for k, v in b.items()}) for b in request["batches"]]

    def step(self, number, rate):
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.zero_grad()
        loss = self.model(**self.batches[number % len(self.batches)])
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.learned, self.max_norm, foreach=True)
        self.optimizer.step()
        return {"loss": loss.item(), "gradientNorm": norm.item()}


def label_loss(margins, targets, weights):
    return nn.functional.binary_cross_entropy_with_logits(margins, targets.clamp(min=0), weights, reduction="sum")


def serve(model_type):
    # Gradients fade to denormal numbers along a long row, and some processors are slow on those.
    torch.set_flush_denormal(True)
    for line in sys.stdin:
        request = json.loads(line)
        if "parameters" in request:
            trainer = Trainer(model_type, request)
        wall, cpu = time.perf_counter(), time.process_time()
        steps = [trainer.step(number, rate) for number, rate in enumerate(request.get("rates", []))]
        times = {"wallMs": (time.perf_counter() - wall) * 1e3, "cpuMs": (time.process_time() - cpu) * 1e3}
        print(json.dumps({"version": torch.__version__, "steps": steps, **times}), flush=True)
