import json
import subprocess

from tests.support import hlo
from tests.support.server import PROGRAM


def diff(*arguments):
    return subprocess.run(
        [PROGRAM, "diff", *arguments], capture_output=True, text=True, check=False
    )


def test_two_files_diff_without_a_server(tmp_path):
    (tmp_path / "a").write_text(hlo.MLP)
    (tmp_path / "b").write_text(hlo.MLP.replace("tanh(", "sine(").replace("same", "other"))
    ended = diff(tmp_path / "a", tmp_path / "b", "--format", "json")
    printed = json.loads(ended.stdout)
    assert (ended.returncode, printed["verdicts"]) == (0, ["clean", "clean"])
    assert [printed["graph"][key] for key in ("added", "removed", "changed")] == [0, 0, 1]
    assert printed["graph"]["nodes"][0]["op_b"] == "sine"


def test_a_refused_file_is_named_and_nothing_is_printed(tmp_path):
    ended = diff(tmp_path / "absent", tmp_path / "other")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "absent: There is no such file" in ended.stderr
