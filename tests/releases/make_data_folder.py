"""Write a data folder and a backup with a release's own server, for `test_upgrade.py`.

python -m tests.releases.make_data_folder CHECKOUT_OF_THE_RELEASE tests/releases/NAME.tar.xz
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import tensorflow as tf

from benchmarks import installs
from tests.support import graphs, hlo, logs
from tests.support.uploads import tarred

MISSING = logs.NOISE + logs.TRACEBACK + "ModuleNotFoundError: No module named '{}'\n"


def blocked():
    return tf.strings.to_number(tf.strings.as_string(graphs.fed([4])))


def uploads(folder):
    """Each is a model's name, its file's content, and more fields."""
    return [
        ("crash", logs.CRASH.encode(), {}),
        ("import", MISSING.format("optax").encode(), {}),
        ("other import", MISSING.format("flax").encode(), {}),
        ("signal", (logs.NOISE + "Segmentation fault (core dumped)\n").encode(), {}),
        ("code page", (logs.TRACEBACK + "ValueError: caf\u00e9 ferm\u00e9\n").encode("cp1252"), {}),
        ("wrong", graphs.write_graph(graphs.rounding_trick, folder / "g").read_bytes(), {}),
        ("blocked", graphs.write_graph(blocked, folder / "g").read_bytes(), {"mode": "jit"}),
        ("dump", tarred({"a.hlo": hlo.MLP, "b.hlo": hlo.MLP.replace("dot(", "dit(")}), {}),
    ]


def main(release, archive):
    folder = Path(tempfile.mkdtemp())
    answers = {}
    with installs.embedded(folder, {"PYTHONPATH": release}) as site:
        for name, content, fields in uploads(folder):
            (folder / "upload").write_bytes(content)
            run = site.upload(folder / "upload", name=name, branch="main", commit="a", **fields)
            assert site.ended(run)["status"] == "done"
            answers[f"runs/{run}/report"] = answers[f"runs/{run}/gate"] = None
        for problem in site.http.get("/api/v1/projects/default/problems").json()["items"]:
            for model in {"import", "blocked"} & set(problem["models"]):
                decision = {"status": "accepted", "note": "Known."}
                decision |= {"model": model} if problem["severity"] == "fatal" else {}
                site.http.patch(
                    f"/api/v1/problems/{problem['id']}", json=decision
                ).raise_for_status()
            answers[f"problems/{problem['id']}"] = answers[f"problems/{problem['id']}/history"] = (
                None
            )
        for path in answers:
            answers[path] = json.loads(site.http.get(f"/api/v1/{path}").text.replace(site.url, ""))
        site.command("backup", folder / "backup")
    (folder / "answers.json").write_text(json.dumps(answers))
    with tarfile.open(archive, "w:xz") as packed:
        stored = [*(folder / "data").glob("graphtriage.sqlite3*"), folder / "data/blobs"]
        for path in (*stored, folder / "backup", folder / "answers.json"):
            packed.add(path, str(path.relative_to(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
