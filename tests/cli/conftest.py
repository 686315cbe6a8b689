import pytest
from click.testing import CliRunner

from rdsb.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `rdsb ARGUMENTS` in the test's folder and expect an exit code; a traceback fails."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return cli


@pytest.fixture
def first(cli):
    """The starter spec, as first.toml."""
    cli("init", "first.toml")
    return "first.toml"
