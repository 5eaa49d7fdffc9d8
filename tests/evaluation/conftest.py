import json

import pytest

from npuops._cli.main import main


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Writes files into a new working directory. What is not text is written as JSON."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text, "utf-8", newline="")

    return write


@pytest.fixture
def score(capsys):
    """What `npuops eval --json` prints for these arguments."""

    def run(arguments):
        capsys.readouterr()
        main(["eval", *arguments.split(), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def failure(capsys):
    """The message with which a command fails."""

    def run(arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments.split())
        assert stop.value.code == 1
        return capsys.readouterr().err

    return run
