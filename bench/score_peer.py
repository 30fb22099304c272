"""NDJSON to ranked scores with DuckDB and scikit-learn, on all cores.

usage: score_peer.py fit|score TASK EXPORT_DIR MODEL_FILE AT [OUT.csv]
`fit` is not timed. It fits models of the starters' sizes to random labels, since only their speed matters here.
`score` reads only the fields that it needs, keeps each resource's newest version, and drops what is void or not yet
known. It maps no code or unit and explains no score, which Forechart does.
"""
import json
import os
import pickle
import resource
import sys
import warnings

import duckdb
import numpy as np
from scipy import sparse

mode, task, folder, model_file, at = sys.argv[1:6]
db = duckdb.connect(config={"preserve_insertion_order": False})
db.sql("SET TimeZone = 'UTC'")
NOW = f"(TIMESTAMP '{at}' + INTERVAL 1 DAY)"
CONCEPT, REFERENCE = "STRUCT(coding STRUCT(code VARCHAR)[])", "STRUCT(reference VARCHAR)"


def load(kind, columns, fields, where="true"):
    """Makes a table of the newest version of each resource."""
    columns = {"id": "VARCHAR", "meta": "STRUCT(lastUpdated TIMESTAMP)", **columns}
    db.sql(f"""CREATE TABLE {kind} AS SELECT unnest(newest) FROM (
        SELECT arg_max(struct_pack({fields}, kept := {where}), meta.lastUpdated) AS newest
        FROM read_ndjson('{folder}/{kind}*.ndjson', columns = {columns}) GROUP BY id) WHERE newest.kept""")


def features():
    owned, who = {"subject": REFERENCE}, "patient := subject.reference[9:]"
    load("Patient", {"gender": "VARCHAR", "birthDate": "DATE"}, "patient := id, gender, birthDate")
    load("Encounter", {**owned, "status": "VARCHAR", "class": "STRUCT(code VARCHAR)", "period": 'STRUCT("start" TIMESTAMP)'},
         f"{who}, token := 'V' || class.code, time := period.start", "status = 'finished'")
    load("Condition", {**owned, "code": CONCEPT, "verificationStatus": CONCEPT, "recordedDate": "TIMESTAMP"},
         f"{who}, token := 'D' || code.coding[1].code[:3], time := recordedDate",
         "verificationStatus.coding[1].code NOT IN ('refuted', 'entered-in-error')")
    load("MedicationRequest", {**owned, "status": "VARCHAR", "medicationCodeableConcept": CONCEPT, "authoredOn": "TIMESTAMP"},
         f"{who}, token := 'M' || medicationCodeableConcept.coding[1].code, time := authoredOn", "status != 'cancelled'")
    load("Observation", {**owned, "status": "VARCHAR", "code": CONCEPT, "issued": "TIMESTAMP", "valueQuantity": "STRUCT(value DOUBLE)"},
         f"{who}, token := 'L' || code.coding[1].code, time := issued, value := valueQuantity.value", "status != 'cancelled'")
    db.sql(f"""
        CREATE TABLE people AS SELECT *, row_number() OVER () - 1 AS row FROM Patient;
        CREATE TABLE trails AS
        SELECT row, token, coalesce(arg_max(value, time), ln(1 + count(*))) AS a,
            coalesce(avg(value), exp(-date_diff('day', max(time), {NOW}) / 300)) AS b
        FROM (FROM Encounter UNION ALL BY NAME FROM Condition UNION ALL BY NAME FROM MedicationRequest
            UNION ALL BY NAME FROM Observation) JOIN people USING (patient) WHERE time < {NOW} GROUP BY ALL
        UNION ALL SELECT row, 'person', date_diff('day', birthDate, {NOW}) / 36525, (gender = 'female')::INT FROM people""")


def matrix(tokens):
    vocabulary = {"token": np.array(tokens), "position": np.arange(len(tokens))}
    db.register("vocabulary", vocabulary)
    cells = db.sql("SELECT row::INT AS row, position::INT AS position, a, b FROM trails JOIN vocabulary ON trails.token = vocabulary.token::VARCHAR").fetchnumpy()
    shape = (db.sql("SELECT count(*) FROM people").fetchall()[0][0], len(tokens))
    parts = [sparse.csr_matrix((cells[name], (cells["row"], cells["position"])), shape, np.float32) for name in "ab"]
    return sparse.hstack(parts, "csr")


def fit(x):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    if task == "next-visit":
        return [MLPClassifier([256], max_iter=1).fit(x, random.random((x.shape[0], 280)) < 0.1)]
    labels = random.random((4, x.shape[0])) < 0.3
    boosted = lambda: HistGradientBoostingClassifier(max_iter=300, max_leaf_nodes=8, max_bins=4, max_features=0.05)
    # The trees read the commonest columns, which keeps the dense copy small.
    common = np.argsort(-x.getnnz(0))[:100]
    return [(LogisticRegression(max_iter=5).fit(x, y), boosted().fit(x[:, common].toarray(), y), common) for y in labels]


def predict(models, x):
    if task == "next-visit":
        return models[0].predict_proba(x)
    dense = x[:, models[0][2]].toarray()
    margins = [(linear.decision_function(x) + trees.decision_function(dense)) / 2 for linear, trees, _ in models]
    return 1 / (1 + np.exp(-np.stack(margins, 1)))


features()
if mode == "fit":
    tokens = [token for (token,) in db.sql("SELECT DISTINCT token FROM trails").fetchall()]
    with open(model_file, "wb") as file:
        pickle.dump((tokens, fit(matrix(tokens))), file)
else:
    with open(model_file, "rb") as file:
        tokens, models = pickle.load(file)
    scores = predict(models, matrix(tokens))
    people, outcomes = scores.shape
    top = min(people - 1, 100 if outcomes <= 20 else 5)
    ranks = np.zeros(scores.shape, np.int32)
    for outcome, column in enumerate(scores.T):
        best = np.argpartition(-column, top)[:top]
        ranks[best[np.argsort(-column[best])], outcome] = np.arange(1, top + 1)
    db.register("scores", {"row": np.repeat(np.arange(people), outcomes), "code": np.tile(np.arange(outcomes), people),
                           "probability": scores.ravel(), "rank": ranks.ravel()})
    db.sql(f"""COPY (SELECT patient AS patient_id, code, probability::DECIMAL(7, 6) AS probability, nullif(rank, 0) AS rank
        FROM scores JOIN people USING (row)) TO '{sys.argv[6]}'""")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    os.write(3, json.dumps({"cpu": usage.ru_utime + usage.ru_stime, "mib": mib}).encode())
