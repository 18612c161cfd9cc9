import json

from storage.database import Database
from storage.migrations import withdraw_claims


def test_the_constant_of_a_predictor_without_skill_claims_nothing(tmp_path):
    trained = {
        measure: {"predictor": {"inputs": inputs}, "trained_at": "2026-03-02T00:00:00Z"}
        for measure, inputs in (("Ra", []), ("Rz", ["feed"]))
    }
    rows = [("Ra", "2026-03-01", 0.9), ("Ra", "2026-03-01", 1.1), ("Ra", "2026-03-04", 1.1), ("Rz", "2026-03-04", 1.1)]
    with Database(tmp_path) as database, database.writing() as cursor:
        cursor.execute("INSERT INTO states VALUES ('a', 'predictors', 1, ?)", [json.dumps({"trained": trained})])
        cursor.executemany("INSERT INTO predictions VALUES ('a', 'P', ?, ?, ?, 0, 2, false, false, NULL)", rows)
        withdraw_claims(cursor)
        claims = cursor.execute("SELECT out_of_tolerance FROM predictions ORDER BY measure, time, value").fetchall()
    assert claims == [(False,), (None,), (None,), (False,)]
