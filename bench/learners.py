"""Builds the inputs of `npm run bench:learners`, runs the peers on them, and prints both as JSON.

usage: learners.py COHORTS_DIR < JOBS
"""
import functools
import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from gensim.models import Word2Vec
from scipy.sparse import csr_matrix

COHORTS = Path(sys.argv[1])
THREADS = (1, 2)


@functools.cache
def events(cohort, split):
    return pd.read_parquet(COHORTS / cohort / "data" / split, columns=["subject_id", "time", "code", "numeric_value"])


def features(cohort, task, split):
    """Age, and each code's count and summaries of its values: ever, in the last year and in the last five."""
    labels = pd.read_parquet(COHORTS / cohort / "tasks" / task)
    labels = labels[labels.subject_id.isin(events(cohort, split).subject_id)].reset_index(drop=True)
    known = labels.reset_index(names="row").merge(events(cohort, split), on="subject_id")
    known["years"] = (known.prediction_time - known.time).dt.days.fillna(0) / 365.25
    known["numeric_value"] = known.numeric_value.mask(known.code == "MEDS_BIRTH", known.years)
    parts = {}
    for span in (1, 5, np.inf):
        within = known[known.years.between(0, span)]
        parts[f"count {span}"] = within.groupby(["row", "code"]).size()
        values = within.dropna(subset="numeric_value").groupby(["row", "code"]).numeric_value
        parts |= {f"{summary} {span}": values.agg(summary) for summary in ("last", "mean", "min", "max")}
    cells = pd.concat(parts, names=["kind"]).reset_index(name="value")
    return cells.assign(name=cells.kind + cells.code), labels.boolean_value.to_numpy(int)


def timed(fit):
    cpu, wall = time.process_time(), time.perf_counter()
    model = fit()
    return model, {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}


def boosting(cohort, task, settings):
    parts = [features(cohort, task, split) for split in ("train", "tuning", "held_out")]
    names = pd.Index(parts[0][0].name.unique())

    def matrix(cells, y):
        cells = cells.assign(column=names.get_indexer(cells.name)).query("column >= 0")
        return csr_matrix((cells.value.to_numpy(np.float32), (cells.row, cells.column)), (len(y), len(names))), y

    train, tuning, _ = splits = [matrix(*part) for part in parts]

    def fit(threads):
        parameters = {
            "objective": "binary",
            "learning_rate": settings["learningRate"],
            "num_leaves": settings["leaves"],
            "min_data_in_leaf": settings["minLeafRows"],
            "min_sum_hessian_in_leaf": settings["minLeafWeight"],
            "lambda_l2": settings["l2"],
            "feature_fraction": settings["columnShare"],
            "bagging_fraction": settings["rowShare"],
            "bagging_freq": 1,
            "early_stopping_round": settings["patience"],
            "seed": settings["seed"],
            "num_threads": threads,
            "verbose": -1,
        }
        data = lightgbm.Dataset(*train)
        return lightgbm.train(parameters, data, settings["trees"], valid_sets=[data.create_valid(*tuning)])

    (model, one), (_, two) = (timed(lambda: fit(threads)) for threads in THREADS)
    inputs = [{"columns": x.shape[1], "starts": x.indptr, "indices": x.indices, "values": x.data, "y": y} for x, y in splits]
    margins = [model.predict(x, raw_score=True) for x, _ in splits]
    return {"splits": inputs, "margins": margins, "one": one, "two": two}


def skip_gram(cohort, runs):
    """A sentence is one person's codes, in order."""
    codes = pd.Index(["", *events(cohort, "train").code.unique()])

    def sentences(split):
        rows = events(cohort, split)
        ids = codes.get_indexer(rows.code).clip(0)
        return [part.tolist() for part in np.split(ids, np.flatnonzero(np.diff(rows.subject_id)) + 1)]

    train = sentences("train")

    def run(settings):
        def fit(threads):
            return Word2Vec(
                train,
                sg=1,
                min_count=1,
                vector_size=settings["size"],
                window=settings["window"],
                negative=settings["negatives"],
                epochs=settings["epochs"],
                sample=settings["subsample"],
                seed=settings["seed"],
                workers=threads,
            )

        (model, one), (_, two) = (timed(lambda: fit(threads)) for threads in THREADS)
        vectors = np.concatenate([np.zeros(settings["size"]), *(model.wv[id] for id in range(1, len(codes)))])
        return {"vectors": vectors, "one": one, "two": two}

    return {"codes": codes, "train": train, "heldOut": sentences("held_out"), "runs": [run(each) for each in runs]}


jobs = json.load(sys.stdin)
results = {"boosting": [boosting(**job) for job in jobs["boosting"]], "skipGram": skip_gram(**jobs["skipGram"])}
print(json.dumps(results, default=lambda array: array.tolist()))
