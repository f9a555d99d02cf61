import pytest

from bncompile.formats.files import load


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Load text or bytes as a file with the given suffix."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, suffix):
        path = folder / f"file.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path)

    return read
