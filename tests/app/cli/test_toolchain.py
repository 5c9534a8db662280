import subprocess
import sys

from tests.support.server import PROGRAM


def test_an_operator_registers_an_interpreter_and_a_user_gives_only_its_name(tmp_path):
    def run(*arguments):
        environment = {"GRAPHTRIAGE_DATA_DIR": str(tmp_path)}
        ended = subprocess.run(
            [PROGRAM, *arguments], env=environment, capture_output=True, text=True, check=False
        )
        return ended.returncode, " ".join((ended.stdout + ended.stderr).split())

    for name, python, said in (
        ("../x", sys.executable, "A name is"),
        ("x", "/bin/false", "Neither"),
    ):
        status, text = run("toolchain", "add", name, "--python", python)
        assert (status, said in text) == (2, True), text
    assert run("toolchain", "add", "twin", "--python", sys.executable)[0] == 0
    assert "twin TensorFlow" in run("toolchain", "list")[1]
    assert "There are: default, twin." in run("check", "any", "--toolchain", sys.executable)[1]
    assert run("toolchain", "remove", "twin")[0] == 0
    assert "twin" not in run("toolchain", "list")[1]
