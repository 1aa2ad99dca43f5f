from pathlib import Path

import pytest
import rehook_build


@pytest.fixture(autouse=True)
def _in_project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def test_dependencies_and_the_dev_group_are_installed() -> None:
    groups = 'dev = ["b", {include-group = "lint"}]\nlint = ["c"]\ndocs = ["d"]'
    Path("pyproject.toml").write_text(f'\ufeff[project]\ndependencies = ["a"]\n[dependency-groups]\n{groups}')
    assert rehook_build.requirements()[-3:] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[project]\nname =\n", "line 2"),
        ("project = 1", "project.dependencies must be a list"),
        ('[project]\ndependencies = "a"', "project.dependencies must be a list"),
        ('[project]\ndependencies = ["--user"]', "project.dependencies must be a list"),
        ('[dependency-groups]\ndev = [{include-group = "dev"}]', "dependency-groups.dev must be a list"),
    ],
)
def test_a_bad_pyproject_is_explained(text: str, message: str) -> None:
    Path("pyproject.toml").write_text(text)
    with pytest.raises(rehook_build.BuildError, match=message):
        rehook_build.requirements()


def test_only_what_a_hook_can_use_is_an_input() -> None:
    inputs = ["lib/examples/a.json", "plugin.py"]
    for name in [*inputs, ".venv/a.py", "lib/__pycache__/a", "lib/test_a.py", "plugin.wasm", "tests/a/parent.yaml"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("lib/loop").symlink_to("..")
    assert [str(path) for path in rehook_build.files_below(Path())] == inputs
