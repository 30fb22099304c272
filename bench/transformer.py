"""The transformer in PyTorch: the benchmark's peer, and the reference for the integration test."""

import math

import torch
from torch import nn
from torch.nn import functional as F

from torch_peer import label_loss, serve

START = 3


class Transformer(nn.Module):
    def __init__(self, given, request):
        super().__init__()
        self.sizes, self.objective, self.rate = request["architecture"], request["objective"], request["dropout"]
        self.w = {name: nn.Parameter(value) for name, value in given.items()}
        self.learned = nn.ParameterList(self.w.values())
        # Bin 0 takes the tokens that no output stands for, and the outputs with no token read bin 1.
        wanted = sorted(set(request["outputTokens"]) - {0})
        bins = torch.zeros(request["vocabularySize"], dtype=torch.int64)
        bins[wanted] = torch.arange(2, 2 + len(wanted))
        self.register_buffer("bin_of_token", bins)
        self.register_buffer("bin_of_output", bins[request["outputTokens"]].clamp(min=1))
        width = self.sizes["width"]
        self.register_buffer("frequencies", 10_000 ** (-torch.arange(0, width, 2) / width))

    def prepare(self, feeds):
        """Our rows, one a token, go back into the padded grids that PyTorch takes."""
        row_at = feeds["history.rowAt"]
        ids, visits, days = feeds["history"][row_at].unbind(-1)  # [B, T]
        # A batch of full rows is spared the mask.
        mask = None if ids.all() else (ids > 0)[:, None, None]
        batch = {"ids": ids, "visits": visits, "days": days - 1.0, "mask": mask}
        if "targets" in feeds:
            batch["labels"] = (feeds["targets"], feeds["labelWeights"])
        if "answers" in feeds:
            answers, weights = feeds["answers"][:, 0], feeds["answerWeights"][:, 0]
            if "decoder" in feeds:
                rows = feeds["decoder.rowAt"]
                batch["read"] = feeds["decoder"][rows][..., 0]
                places = weights[rows].flatten().nonzero()[:, 0]
                answers, weights = answers[rows].flatten()[places], weights[rows].flatten()[places]
            else:
                places = ids.flatten().nonzero()[:, 0][feeds["masked"]]
            batch["answers"] = (places, answers, weights)
        return batch

    def norm(self, x):
        return F.layer_norm(x, x.shape[-1:])

    def attend(self, name, x, memory=None, **masking):
        own = self.norm(x)
        seen = own if memory is None else memory
        q, k, v = (
            (source @ self.w[f"{name}.{part}"]).unflatten(-1, (self.sizes["heads"], -1)).transpose(1, 2)
            for source, part in ((own, "query"), (seen, "key"), (seen, "value"))
        )
        read = F.scaled_dot_product_attention(q, k, v, **masking).transpose(1, 2).flatten(2)
        return x + F.dropout(read @ self.w[f"{name}.out"], self.rate)

    def feed_forward(self, name, x):
        hidden = F.linear(self.norm(x), self.w[f"{name}.weights"].T, self.w[f"{name}.bias"]).relu()
        return x + F.dropout(hidden @ self.w[f"{name}.out"], self.rate)

    def encode(self, ids, visits, days, mask):
        x = F.embedding(ids, self.w["tokens.embeddings"]) + F.embedding(visits, self.w["visits"])
        if self.sizes["time"]:
            angles = days[..., None] * self.frequencies
            x = x + torch.stack([angles.sin(), angles.cos()], -1).flatten(2) * math.sqrt(2 / x.shape[-1])
        x = F.dropout(x, self.rate)
        for i in range(self.sizes["encoderLayers"]):
            x = self.feed_forward(f"encoder.{i}.hidden", self.attend(f"encoder.{i}.self", x, attn_mask=mask))
        return self.norm(x)

    def decode(self, read, encoded, mask):
        x = F.dropout(F.embedding(read, self.w["tokens.embeddings"]) + self.w["positions"][: read.shape[1]], self.rate)
        for i in range(self.sizes["decoderLayers"]):
            x = self.attend(f"decoder.{i}.self", x, is_causal=True)
            x = self.attend(f"decoder.{i}.cross", x, encoded, attn_mask=mask)
            x = self.feed_forward(f"decoder.{i}.hidden", x)
        return self.norm(x)

    def margins(self, ids, encoded, summary):
        odds = (encoded @ self.w["copy.weights"] + self.w["copy.bias"])[..., 0].exp()  # [B, T]
        bins = odds.new_zeros(len(ids), 2 + len(self.bin_of_output)).scatter_add(1, self.bin_of_token[ids], odds)
        linear = F.linear(summary, self.w["output.weights"], self.w["output.bias"])
        return (linear.exp() + bins[:, self.bin_of_output]).log()

    def forward(self, ids, visits, days, mask, read=None, labels=None, answers=None):
        states = encoded = self.encode(ids, visits, days, mask)
        if self.sizes["decoderLayers"]:
            states = self.decode(torch.full_like(ids[:, :1], START) if read is None else read, encoded, mask)
        loss = label_loss(self.margins(ids, encoded, states[:, 0]), *labels) if labels else 0
        if answers:
            places, wanted, weights = answers
            logits = F.linear(states.flatten(0, 1)[places], self.w["tokens.embeddings"], self.w["tokens.bias"])
            loss = loss + F.cross_entropy(logits, wanted, reduction="none") @ weights
        return loss


serve(Transformer)
