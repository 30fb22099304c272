"""The MCLSTM in PyTorch, with an nn.LSTM for each component: the reference for the integration test."""

import torch
from torch import nn

from torch_peer import label_loss, serve


class Component(nn.Module):
    def __init__(self, given, stream, index):
        super().__init__()
        kept = given[f"stream{stream}.kept"]
        hidden = given[f"stream{stream}.recurrent"].shape[1]
        self.stream = stream
        self.kept = kept[index].nonzero().flatten()

        def own(name):
            """Our rows are gate, component, cell."""
            return given[f"stream{stream}.{name}"].unflatten(0, (4, len(kept), hidden))[:, index].flatten(0, 1)

        self.lstm = nn.LSTM(2 * len(self.kept), hidden)
        self.lstm.weight_ih_l0.data.copy_(self.columns(own("input")))
        self.lstm.weight_hh_l0.data.copy_(own("recurrent"))
        self.lstm.bias_ih_l0.data.copy_(own("bias"))
        # PyTorch has two biases where one does.
        self.lstm.bias_hh_l0.requires_grad_(False).zero_()

    def columns(self, x):
        """The value and the mask of each attribute that is kept."""
        return x.unflatten(-1, (-1, 2))[..., self.kept, :].flatten(-2)

    def forward(self, feeds):
        return self.lstm(self.columns(feeds[f"series{self.stream}"]))[0][-1]

    def lasso(self):
        groups = self.lstm.weight_ih_l0.unflatten(1, (-1, 2))
        return torch.linalg.vector_norm(groups, dim=(0, 2)).sum() ** 2


class Mclstm(nn.Module):
    def __init__(self, given, request):
        super().__init__()
        self.components = nn.ModuleList(
            Component(given, stream, index)
            for stream, shape in enumerate(request["streams"])
            for index in range(shape["components"])
        )
        self.weights = nn.Parameter(given["output.weights"])
        self.bias = nn.Parameter(given["output.bias"])

    def prepare(self, feeds):
        return {"feeds": feeds}

    def forward(self, feeds):
        joined = torch.cat([*(component(feeds) for component in self.components), feeds["statics"]], 1)
        loss = label_loss(torch.addmm(self.bias, joined, self.weights), feeds["targets"], feeds["labelWeights"])
        return loss + feeds["penalty"] * sum(component.lasso() for component in self.components)


serve(Mclstm)
