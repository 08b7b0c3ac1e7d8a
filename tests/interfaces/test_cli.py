import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import surprise

import shilltest
import toys
from toys import stock_fit

QUICK = "--attack average --size 10% --repeats 2"
EXAMPLE = Path(__file__).parents[2] / "examples" / "ratings.csv"


def test_stress_equals_the_python_call(cli, ratings):
    ran = cli(
        "stress r.csv --model knnbasic --param k=7 --param sim_options.name=pearson "
        f"{QUICK} --target 3 --seed 4 --json"
    )
    model = surprise.KNNBasic(k=7, sim_options={"name": "pearson"})
    expected = shilltest.stress(
        model, ratings, attacks="average", sizes=0.1, repeats=2, targets=3, seed=4
    )
    assert (ran.status, ran.err) == (0, "")
    assert [row["rank"] for row in ran.json["trials"]] == expected.trials["rank"].tolist()
    assert ran.json["schema_version"] == 1
    assert ran.json["settings"]["models"]["KNNBasic"]["k"] == 7
    assert ran.json["versions"]["scikit-surprise"] == surprise.__version__


def test_the_report_fits_80_columns_and_opens_with_the_answer(cli):
    ran = cli(
        "stress r.csv --model KNNWithMeans --repeats 2 --holdout 20% --defense audit --size 10% "
        "--attack obfuscated --attack average"
    )
    assert ran.out.startswith(("At worst", "No attack"))
    assert max(map(len, ran.out.splitlines())) <= 80
    assert sum(line.startswith("obfuscated   10%") for line in ran.out.splitlines()) >= 1


def test_each_report_is_written(cli):
    ran = cli(f"stress r.csv --model KNNBasic {QUICK} --out a.html --out a.json --out a.csv")
    assert ran.status == 0
    assert {path.suffix for path in Path().glob("a.*")} == {".html", ".json", ".csv"}
    assert "same name" in cli("audit r.csv --out b.html --out b.html").err


def test_a_parameter_goes_to_the_models_that_have_it(cli):
    models = "--model SVD --model KNNBasic --model KNNBasic,sim_options.user_based=False"
    ran = cli(
        f"stress r.csv {models} --model implicit:als --param k=5 --param n_epochs=1 "
        f"--param factors=2 --confidence ones {QUICK} --json"
    )
    svd, by_user, by_item, als = ran.json["settings"]["models"].values()
    assert (svd["n_epochs"], by_user["k"], by_item["k"], als["factors"]) == (1, 5, 5, 2)
    assert (by_item["sim_options"], als["confidence"]) == ({"user_based": False}, "ones")


def test_your_own_model_defense_and_dump(cli, ratings):
    Path("my_shop.py").write_text(
        "import surprise\n"
        "def make(**params):\n    print('noise')\n    return surprise.KNNBasic(**params)\n"
        "def sieve(rows):\n    return rows[rows['user'] <= 120]\n"
    )
    surprise.dump.dump("dump", algo=stock_fit(surprise.KNNBasic(k=9, verbose=False), ratings))
    own = cli(f"stress r.csv --model my_shop:make --param k=9 --model-file dump {QUICK} --json")
    first, second = (row["rank"] for row in own.json["summary"])
    assert first == second
    defended = cli(f"stress r.csv --model my_shop.py:make --defense my_shop:sieve {QUICK} --json")
    assert defended.json["summary"][0]["fakes_caught"] == 1


def test_gates(cli):
    line = f"stress r.csv --model KNNBasic {QUICK} --json"
    assert cli(f"{line} --max-hit-ratio 1 --max-shuffling 1").status == 0
    failed = cli(f"{line} --intent nuke --max-prediction-shift 0.01")
    assert (failed.status, len(failed.json["summary"])) == (1, 1)
    assert "Gate failed: KNNBasic, average nuke at 10% (12 accounts)" in failed.err


def test_breaking_point(cli, ratings):
    ran = cli(
        "breaking-point r.csv --model KNNBasic --attack bandwagon,n_selected=2 --repeats 2 "
        "--json --out b.html"
    )
    attack = shilltest.attacks.Bandwagon(n_selected=2)
    expected = shilltest.breaking_point(surprise.KNNBasic(), ratings, attack=attack, repeats=2)
    assert ran.json["n_fakes"] == expected.n_fakes > 0
    assert expected.verdict in Path("b.html").read_text()


def test_inject_then_replay(cli, ratings):
    ran = cli(
        "inject r.csv --attack obscure --size 5% --target 3 --out p.csv --labels-out l.csv --json"
    )
    profiles = shilltest.attacks.Obscure().generate(ratings, [3], 0.05)
    pd.testing.assert_frame_equal(
        shilltest.read_ratings("p.csv"), shilltest.inject(ratings, profiles)
    )
    labels = pd.read_csv("l.csv")
    assert labels.query("label == 1")["user"].tolist() == ran.json["fakes"] == [*range(121, 127)]
    assert len(labels) == 126
    profiles.to_csv("fake.csv", index=False)
    (trial,) = cli("stress r.csv --model KNNBasic --profiles fake.csv --repeats 1 --json").json[
        "trials"
    ]
    assert (trial["attack"], trial["n_fakes"], trial["targets"]) == ("replay", 6, [3])


def test_audit_finds_the_planted_attack(cli):
    ran = cli("audit --fail-on-flags --write-clean clean.csv --json", str(EXAMPLE))
    flagged = {row["user"] for row in ran.json["users"] if row["flagged"]}
    assert (ran.status, flagged) == (1, set(range(301, 316)))
    assert cli("audit clean.csv --fail-on-flags").status == 0
    Path("known.csv").write_text("user,label\n7,1\n")
    assert cli("audit clean.csv --labels known.csv --json").json["users"][0]["user"] == 7


def test_a_file_too_small_to_judge_passes_no_gate(cli, ratings):
    ratings.head(12).to_csv("tiny.csv", index=False)
    assert (cli("audit tiny.csv").status, cli("audit tiny.csv --fail-on-flags").status) == (0, 1)


def test_other_spellings_give_the_same_results(cli, ratings):
    other = ratings[["item", "timestamp", "rating", "user"]].rename(columns=str.upper)
    body = other.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    Path("other.txt").write_bytes(f"My export\r\n\r\n{body}".encode("utf-16"))
    for line, table in (f"stress {{}} --model KNNBasic {QUICK}", "trials"), ("audit {}", "users"):
        plain, spelled = (cli(line.format(name), "--json").json for name in ("r.csv", "other.txt"))
        assert plain[table] == spelled[table]


def test_demo(cli):
    assert "the audit flags 30 of them and 0 genuine users" in cli("demo --json").json["verdict"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stress r.csv", "Name a model"),
        ("stress missing.csv --model SVD", "missing.csv"),
        ("stress r.csv --model KNNWithMean", "Did you mean 'KNNWithMeans'"),
        ("stress r.csv --model KNNBasic --param K=5", "Did you mean 'k'"),
        ("stress r.csv --model KNNBasic --model SVD --param kk=5", "parameter 'kk'"),
        ("stress r.csv --model KNNBasic --param sim_options.nam=msd", "Did you mean 'name'"),
        ("stress r.csv --model KNNBasic --param sim_options.name=jaccard", "Unknown similarity"),
        ("stress r.csv --model KNNBasic --param k", "KEY=VALUE"),
        ("stress r.csv --model KNNBasic --param k=many", "whole number"),
        ("stress r.csv --model SVD --param n_factors=x", "fit on clean ratings failed"),
        ("stress r.csv --model SVD --confidence ones", "option 'confidence'"),
        ("stress r.csv --model no.such:model", "Cannot load no.such:model"),
        ("stress r.csv --model-file r.csv", "Cannot load the model file"),
        ("stress r.csv --model SVD --target 999", "Unknown target '999'"),
        ("stress r.csv --model SVD --size 0.1%", "rounds to no accounts"),
        ("stress r.csv --model SVD --scale 1,4", "5"),
        ("stress r.csv --model SVD --attack average,depth=2", "parameter 'depth'"),
        ("stress r.csv --model SVD --attack replay", "--profiles"),
        ("stress r.csv --model SVD --max-hit-ratio 10", "share from 0 to 1"),
        ("stress r.csv --model SVD --out r.csv", "replace the input"),
        ("stress r.csv --model SVD --out report.pdf", ".html, .json or .csv"),
        ("stress r.csv --model SVD --cache r.csv", "as the cache"),
        ("stress r.csv --model SVD --param biased=no", "true or false"),
        ("stress r.csv --model implicit:bm25 --param K=0", "at least 1"),
        ("breaking-point r.csv --model SVD --attack average --attack segment", "one --attack"),
        ("inject r.csv --out ./r.csv", "replace the input"),
        ("inject r.csv --out a.csv --labels-out a.csv", "same name"),
        ("audit r.csv --write-clean r.csv", "replace the input"),
        ("study r.csv --model SVD", "user-based Surprise KNN"),
    ],
)
def test_bad_input_gets_one_message(cli, line, message):
    before = Path("r.csv").read_bytes()
    ran = cli(line)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert Path("r.csv").read_bytes() == before


@pytest.mark.parametrize("arguments", [["--help"], ["stress", "--help"]])
def test_help_imports_no_numeric_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "shilltest", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "scipy", "sklearn", "numba"}


def test_the_worst_profiles_are_saved_and_replay(cli):
    line = "r.csv --model toys:ItemMeans --repeats 1 --json"
    found = cli(f"breaking-point {line} --attack auto,budget=3 --save-profiles p.csv").json
    (trial,) = cli(f"stress {line} --profiles p.csv").json["trials"]
    assert trial["n_fakes"] == found["n_fakes"]
    assert trial["hit_ratio"] >= 0.1
    assert cli(f"stress {line} --save-profiles r.csv").status == 2


def test_exposure_and_harden_equal_the_python_calls(cli, ratings):
    line = "r.csv --model toys:ItemMeans --attack average --repeats 1 --out a.html"
    options = {"attack": "average", "repeats": 1}
    ran = cli(f"exposure {line} --item 60 --n-measured 10 --json")
    expected = shilltest.exposure(toys.ItemMeans(), ratings, items=60, n_measured=10, **options)
    assert [row["item"] for row in ran.json["items"]] == expected.items.index.tolist()
    assert "<svg" in Path("a.html").read_text() or "image/svg" in Path("a.html").read_text()

    ran = cli(f"harden {line} --defense shrink,support=9+cap --model toys:Popularity")
    candidate = shilltest.defenses.Shrink(9) + shilltest.defenses.Cap()
    expected = shilltest.harden(toys.ItemMeans(), ratings, defenses=[candidate], **options)
    assert f"{expected.table['ndcg'].iloc[1]:.3f}" in ran.out
    assert "toys:Popularity" in ran.out
    assert max(map(len, ran.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("stress", "--size 10% --target 3 --target 90 --repeats 2"),
        ("breaking-point", "--target 90 --repeats 1"),
    ],
)
def test_a_report_keeps_all_that_schema_1_holds(cli, name, line):
    folder = Path(__file__).parents[1] / "stored"
    stored = json.loads((folder / f"{name}-1.json").read_text())
    line = f"{name} --model KNNBasic --attack average {line} --json"
    now = cli(line, str(folder / "ratings.csv.gz")).json
    assert stored["settings"].keys() <= now["settings"].keys()
    for key in stored.keys() - {"verdict", "notes", "settings", "versions"}:
        if isinstance(stored[key], list) and isinstance(stored[key][0], dict):
            old, new = pd.DataFrame(stored[key]), pd.DataFrame(now[key])
            pd.testing.assert_frame_equal(new[old.columns], old)
        else:
            assert now[key] == stored[key]
