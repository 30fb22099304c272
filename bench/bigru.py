"""The BiGRU in PyTorch: the benchmark's peer, and the reference for the integration test."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from torch_peer import label_loss, serve


class BiGru(nn.Module):
    def __init__(self, given, request):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(given["embeddings"], request.get("frozen", False))
        self.drop = nn.Dropout(request["dropout"])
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

    def prepare(self, feeds):
        return {"tokens": feeds["tokens"], "labels": (feeds["targets"], feeds["labelWeights"])}

    def forward(self, tokens, labels):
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
        return label_loss(torch.addmm(self.bias, self.drop(states.amax(0)), self.weights), *labels)


serve(BiGru)
