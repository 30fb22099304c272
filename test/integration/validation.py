"""The validation report's figures for one outcome, by scikit-learn, with intervals from a bootstrap of people."""

import json
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, precision_score, recall_score, roc_auc_score

question = json.load(sys.stdin)
person, y, p, baseline = (np.array(question[key]) for key in ("person", "y", "p", "baseline"))
flagged = p >= question["threshold"]


def figures(w):
    auroc = roc_auc_score(y, p, sample_weight=w)
    return {
        "auroc": auroc,
        "lead": auroc - roc_auc_score(y, baseline, sample_weight=w),
        "auprc": average_precision_score(y, p, sample_weight=w),
        "level": (w @ p) / (w @ y),
        "precision": (w @ (flagged * y)) / (w @ flagged),
    }


def net_benefit(flags, t):
    return (np.sum(flags & (y == 1)) - np.sum(flags & (y == 0)) * t / (1 - t)) / len(y)


people = person.max() + 1
random = np.random.default_rng(1)
draws = [figures(np.bincount(random.integers(people, size=people), minlength=people)[person]) for _ in range(400)]
answer = {key: {"value": value, "error": np.std([draw[key] for draw in draws])} for key, value in figures(np.ones(len(y))).items()}
assert np.isclose(answer["precision"]["value"], precision_score(y, flagged))
json.dump(
    {
        **answer,
        "recall": recall_score(y, flagged),
        "brier": brier_score_loss(y, p),
        "slope": LogisticRegression(C=np.inf, tol=1e-8).fit(np.log(p / (1 - p))[:, None], y).coef_[0, 0],
        "bands": [[p[(p >= low) & (p < high)].mean(), y[(p >= low) & (p < high)].mean()] for low, high in question["bands"]],
        "benefit": [[net_benefit(p >= t, t), net_benefit(p >= 0, t)] for t in question["points"]],
    },
    sys.stdout,
)
