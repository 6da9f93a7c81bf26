import subprocess

import pytest

from tests.support.misleading import Misleading


@pytest.fixture
def depot(tmp_path):
    return Misleading(tmp_path / "depot")


@pytest.fixture(scope="session")
def tsc(tmp_path_factory):
    """The command of the real compiler."""
    folder = tmp_path_factory.mktemp("typescript")
    quietly = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund", "--silent"]
    subprocess.run(["npm", "install", "--prefix", folder, *quietly, "typescript@5.9.3"], check=True)
    options = ["--strict", "--noEmitOnError", "--skipLibCheck", "--lib", "es2020", "--target", "es2020"]
    return [str(folder / "node_modules/.bin/tsc"), *options, "--module", "commonjs"]
