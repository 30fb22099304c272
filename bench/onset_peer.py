"""Prints the held_out predictions of a cohort's best onset peer, as JSON, by label folder.

usage: onset_peer.py SHARED_DIR COHORT PEER
The peer is the one in SHARED_DIR/peers/baselines.py, run as it is. Its predictions are taken as it scores them.
"""
import json
import sys
from pathlib import Path

import pandas as pd
from shared_peers import load_baselines

shared, cohort, wanted = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
baselines = load_baselines(shared)

held_out = pd.read_parquet(shared / "cohorts" / cohort / "data" / "held_out").subject_id
average_precision, last, predictions = baselines.average_precision_score, {}, {}


def remember(truth, scores):
    last["scores"] = scores
    return average_precision(truth, scores)


def collect(task, peer, **_):
    if peer != wanted:
        return
    labels = pd.read_parquet(shared / "cohorts" / cohort / "tasks" / task)
    labels = labels[labels.subject_id.isin(held_out)]
    times = labels.prediction_time.values.astype("datetime64[ms]").astype("int64")
    predictions[task] = {f"{person} {at}": float(p) for person, at, p in zip(labels.subject_id, times, last["scores"])}


baselines.average_precision_score, baselines.report = remember, collect
baselines.binary(cohort)
print(json.dumps(predictions))
