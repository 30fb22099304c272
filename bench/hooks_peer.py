"""The serving peer: the four services on HealthChain's CDS Hooks gateway, with scikit-learn, LightGBM and shap.

Usage: hooks_peer.py PORT... Each port gets its own uvicorn worker, so that the load is spread evenly.
The models have the starters' sizes and are fitted to noise: they are for timing only.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The workers already fill the cores.

import gc
import multiprocessing
import signal
import sys
import uuid
import warnings
import zlib
from datetime import date

import lightgbm
import numpy as np
import shap
import uvicorn
from healthchain.gateway import CDSHooksService, HealthChainAPI
from healthchain.gateway.cds import CDSHooksConfig
from healthchain.models import CDSResponse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

warnings.simplefilter("ignore")  # Fits to noise do not converge, and shap warns at every call of a binary booster.
random = np.random.default_rng(1)
ROWS = 800
DRIVERS = 3


class Model:
    """A logistic regression, and for each outcome a booster of each (trees, leaves). Their margins are averaged."""

    def __init__(self, columns, outcomes, boosters=()):
        self.columns = columns
        rows = random.integers(2, size=(ROWS, columns)).astype(float)
        self.linear = LogisticRegression(max_iter=2).fit(rows, np.arange(ROWS) % max(outcomes, 2))
        background = shap.maskers.Independent(rows[:20])
        weights = zip(self.linear.coef_, self.linear.intercept_)
        self.explainers = [[shap.LinearExplainer(each, background)] for each in weights]
        self.boosters = [[boost(rows, *size) for size in boosters] for _ in range(outcomes)] if boosters else []
        for explainers, own in zip(self.explainers, self.boosters):
            explainers.extend(shap.TreeExplainer(booster) for booster in own)

    def findings(self, features, shown):
        """Scores every outcome, and explains the `shown` likeliest."""
        row, names = np.zeros((1, self.columns)), {}
        for name, value in features.items():
            column = zlib.crc32(name.encode()) % self.columns
            row[0, column], names[column] = value, name
        margins = self.linear.decision_function(row).ravel()
        for outcome, own in enumerate(self.boosters):
            margins[outcome] += sum(booster.predict(row, raw_score=True)[0] for booster in own)
        risks = expit(margins / len(self.explainers[0]))
        lines = []
        for outcome in np.argsort(-risks)[:shown]:
            shares = sum(explainer.shap_values(row)[0] for explainer in self.explainers[outcome])
            drivers = [names.get(column, "an absence") for column in np.argsort(-shares)[:DRIVERS]]
            lines.append(f"- Outcome {outcome}, {risks[outcome]:.0%}: {', '.join(drivers)}")
        return lines


def boost(rows, trees, leaves):
    """The trees are kept shallow, since the time to explain one grows with the square of its depth."""
    settings = {"objective": "binary", "num_leaves": leaves, "min_data_in_leaf": 3, "learning_rate": 0.01}
    settings |= {"max_depth": leaves.bit_length() + 1, "feature_fraction": 0.1, "num_threads": 1, "verbose": -1}
    return lightgbm.train(settings, lightgbm.Dataset(rows, random.random(ROWS) < 0.3), trees)


def features_of(prefetch):
    """Age, sex, counts of each code in the last year and before, and each test's latest value, from the plain JSON."""
    today, patient = date.today(), prefetch["patient"]
    age = (today - date.fromisoformat(patient["birthDate"])).days / 365
    features, latest = {"age": age, "female": patient["gender"] == "female"}, {}
    year_ago = date.fromordinal(today.toordinal() - 365).isoformat()
    for found in prefetch.values():
        for entry in (found or {}).get("entry", ()):
            resource = entry["resource"]
            concept = resource.get("code") or resource.get("medicationCodeableConcept") or resource.get("class") or {}
            code = concept["coding"][0]["code"] if "coding" in concept else concept.get("code") or concept.get("text")
            when = (
                resource.get("effectiveDateTime")
                or resource.get("recordedDate")
                or resource.get("authoredOn")
                or resource.get("period", {}).get("start", "")
            )
            name = f"{code} {'last year' if when >= year_ago else 'earlier'}"
            features[name] = features.get(name, 0) + 1
            if "valueQuantity" in resource and when >= latest.get(code, ""):
                latest[code], features[f"{code} value"] = when, resource["valueQuantity"]["value"]
    return features


def add_service(app, name, hook, models):
    # A gateway keeps one handler for each kind of hook, so each service has its own.
    gateway = CDSHooksService(CDSHooksConfig(base_path=""), use_events=False)

    @gateway.hook(hook, id=name)
    def answer(request):
        features = features_of(request.prefetch)
        detail = "\n".join(line for model, shown in models for line in model.findings(features, shown))
        card = {"uuid": str(uuid.uuid4()), "summary": name, "detail": detail, "indicator": "info"}
        return CDSResponse(cards=[card | {"source": {"label": "Peer"}}])

    app.register_service(gateway)


def main():
    app = HealthChainAPI(enable_cors=False, enable_events=False)
    # Each model comes with how many of its outcomes are explained.
    add_service(app, "likely-diagnoses", "patient-view", [(Model(1474, 280), 6)])
    add_service(app, "onset-risk", "patient-view", [(Model(1536, 4, [(300, 8)]), 1), (Model(48, 3, [(126, 8)]), 0)])
    add_service(app, "early-warning", "patient-view", [(Model(951, 1, [(150, 4), (500, 16), (200, 66)]), 1)])
    add_service(app, "code-audit", "encounter-discharge", [(Model(577, 5, [(160, 12)]), 1), (Model(707, 380), 0)])
    gc.freeze()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Exiting ends the workers too.
    options = {"host": "127.0.0.1", "loop": "uvloop", "http": "httptools", "log_level": "warning"}
    fork = multiprocessing.get_context("fork")
    for port in sys.argv[1:]:
        fork.Process(target=uvicorn.run, args=[app], kwargs=options | {"port": int(port)}, daemon=True).start()
    os.wait()


if __name__ == "__main__":
    main()
