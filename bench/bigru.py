"""The BiGRU in PyTorch: the benchmark's peer, and the reference for the integration test.

Each line of input is a JSON request. One with `parameters` builds a model from those weights. One with `rates`
takes a step at each learning rate, through the batches in turn, and answers with the losses and the time taken.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def tensor(spec, dtype=torch.float32):
    return torch.tensor(spec["data"], dtype=dtype).reshape(spec["shape"])


class BiGru(nn.Module):
    def __init__(self, parameters, dropout):
        super().__init__()
        given = {name: tensor({"data": p["initial"], "shape": p["shape"]}) for name, p in parameters.items()}
        self.embed = nn.Embedding.from_pretrained(given["embeddings"], parameters["embeddings"].get("frozen", False))
        self.drop = nn.Dropout(dropout)
        self.gru = self.load_gru(given) if "forward.input" in given else None
        self.weights = nn.Parameter(given["output.weights"])
        self.bias = nn.Parameter(given["output.bias"])

    @staticmethod
    def load_gru(given):
        hidden = given["forward.recurrent"].shape[1]
        gru = nn.GRU(given["embeddings"].shape[1], hidden, bidirectional=True)
        for direction, suffix in (("forward", ""), ("reverse", "_reverse")):
            # ONNX stacks the gates as z, r, n, and PyTorch as r, z, n.
            bz, br, bn, c = given[f"{direction}.bias"].chunk(4)
            values = {"bias_ih": torch.cat([br, bz, bn]), "bias_hh": torch.cat([torch.zeros(2 * hidden), c])}
            for ours, theirs in (("input", "weight_ih"), ("recurrent", "weight_hh")):
                z, r, n = given[f"{direction}.{ours}"].chunk(3)
                values[theirs] = torch.cat([r, z, n])
            for name, value in values.items():
                getattr(gru, f"{name}_l0{suffix}").data.copy_(value)
            # PyTorch has two biases for r and z where one does. The second stays at zero.
            learned = torch.cat([torch.zeros(2 * hidden), torch.ones(hidden)])
            getattr(gru, f"bias_hh_l0{suffix}").register_hook(learned.mul)
        return gru

    def forward(self, tokens):
        ids = tokens.T  # [T, B]
        states = self.drop(self.embed(ids))
        padded = bool((ids[-1] == 0).any())
        # Packing and masking are slow, so a batch of full rows is spared them.
        if self.gru and padded:
            packed = pack_padded_sequence(states, (ids > 0).sum(0), enforce_sorted=False)
            states = pad_packed_sequence(self.gru(packed)[0])[0]
        elif self.gru:
            states = self.gru(states)[0]
        if padded:
            states = states.masked_fill((ids == 0)[..., None], -torch.inf)
        return torch.addmm(self.bias, self.drop(states.amax(0)), self.weights)


class Trainer:
    def __init__(self, request):
        torch.set_num_threads(request["threads"])
        self.model = BiGru(request["parameters"], request["dropout"])
        self.max_norm = request["maxGradientNorm"]
        self.learned = [p for p in self.model.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in self.learned if p.dim() > 1], "weight_decay": request["weightDecay"]},
            {"params": [p for p in self.learned if p.dim() == 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self.batches = [
            (tensor(b["tokens"], torch.int64), tensor(b["targets"]), tensor(b["labelWeights"]))
            for b in request["batches"]
        ]

    def step(self, number, rate):
        tokens, targets, weights = self.batches[number % len(self.batches)]
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.zero_grad()
        loss = binary_cross_entropy_with_logits(self.model(tokens), targets.clamp(min=0), weights, reduction="sum")
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.learned, self.max_norm, foreach=True)
        self.optimizer.step()
        return {"loss": loss.item(), "gradientNorm": norm.item()}


# Gradients fade to denormal numbers along a long row, and some processors are slow on those.
torch.set_flush_denormal(True)
for line in sys.stdin:
    request = json.loads(line)
    if "parameters" in request:
        trainer = Trainer(request)
    wall, cpu = time.perf_counter(), time.process_time()
    steps = [trainer.step(number, rate) for number, rate in enumerate(request.get("rates", []))]
    times = {"wallMs": (time.perf_counter() - wall) * 1e3, "cpuMs": (time.process_time() - cpu) * 1e3}
    print(json.dumps({"version": torch.__version__, "steps": steps, **times}), flush=True)
