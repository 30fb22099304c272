"""Answers one question from standard input with an independent implementation: references.py NAME < JSON."""
import json
import sys

import numpy as np


def logistic(x, y, weights, penalty):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10).fit(x, y, sample_weight=weights)
    return [*model.intercept_, *model.coef_[0]]


def ranking(scores, y):
    from sklearn.isotonic import IsotonicRegression
    from sklearn.metrics import average_precision_score, roc_auc_score

    return {
        "auroc": roc_auc_score(y, scores),
        "averagePrecision": average_precision_score(y, scores),
        "isotonic": IsotonicRegression().fit(scores, y).predict(sorted(scores)).tolist(),
    }


def multi_label(scores, y, seen):
    """A category counts from five positives up. New codes are those that a row has not `seen`."""
    from sklearn.metrics import average_precision_score, coverage_error, roc_auc_score

    scores, y, new = np.array(scores), np.array(y), ~np.array(seen)

    def median(metric, kept):
        columns = [(y[kept[:, j], j], scores[kept[:, j], j]) for j in range(y.shape[1])]
        return np.median([metric(*column) for column in columns if column[0].sum() >= 5])

    rows = (y & new).any(axis=1)
    return {
        "coverageError": coverage_error(y, scores),
        "newCoverageError": coverage_error((y & new)[rows], np.where(new, scores, scores.min() - 1)[rows]),
        "medianAuroc": median(roc_auc_score, np.ones_like(new)),
        "newMedianAuroc": median(roc_auc_score, new),
        "medianAuprc": median(average_precision_score, np.ones_like(new)),
        "newMedianAuprc": median(average_precision_score, new),
    }


def forest(x, y, unseen, unseen_y, options):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import roc_auc_score

    model = RandomForestClassifier(
        options["trees"],
        max_depth=options["maxDepth"],
        min_samples_leaf=options["minLeafRows"],
        max_features=options["columnShare"],
        random_state=0,
    )
    return roc_auc_score(unseen_y, model.fit(x, y).predict_proba(unseen)[:, 1])


def boosted(jobs):
    import lightgbm

    def margins(train, tuning, unseen, settings):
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
            "num_threads": 1,
            "verbose": -1,
        }
        data, valid = (lightgbm.Dataset(np.array(d["dense"]), d["y"], init_score=d.get("offsets")) for d in (train, tuning))
        model = lightgbm.train(parameters, data, settings["trees"], valid_sets=[valid.set_reference(data)])
        return {"trees": model.best_iteration, "margins": model.predict(np.array(unseen), raw_score=True).tolist()}

    return [margins(**job) for job in jobs]


def exact_shapley(players, worths):
    """`worths` is by coalition, whose number's bits are its members."""
    import shap

    def game(members):
        return np.array(worths)[members.astype(int) @ (1 << np.arange(players))]

    explainer = shap.KernelExplainer(game, np.zeros((1, players)))
    return explainer.shap_values(np.ones(players), nsamples=2**players, l1_reg=False).tolist()


def tree_shap(trees, x):
    import shap

    def convert(tree):
        leaf = np.array(tree["column"]) < 0
        left, right = (np.where(leaf, -1, tree[side]) for side in ("left", "right"))
        return {
            "children_left": left,
            "children_right": right,
            "children_default": left,
            "features": np.array(tree["column"]),
            "thresholds": np.array(tree["threshold"], float),
            "values": np.array(tree["value"], float)[:, None],
            "node_sample_weight": np.array(tree["cover"], float),
        }

    return shap.TreeExplainer({"trees": [convert(tree) for tree in trees]}).shap_values(np.array(x)).tolist()


def onnx_margins(path, x):
    import onnx
    import onnxruntime

    onnx.checker.check_model(path)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(["margins"], {"features": np.array(x, np.float32)})[0].tolist()


json.dump(globals()[sys.argv[1]](**json.load(sys.stdin)), sys.stdout)
