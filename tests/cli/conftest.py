"""A fixture for the tests of pasted text."""

import pytest

from harness import p2pctl


@pytest.fixture
def check(scratch):
    """Checks the texts, each as a file of its own."""

    def run(*texts):
        arguments = []
        for number, text in enumerate(texts):
            path = scratch / f"paste{number}"
            path.write_bytes(text.encode() if isinstance(text, str) else text)
            arguments += ["--from", path]
        return p2pctl("check", "--json", *arguments)

    return run
