"""Runs the Python in the README and the docs: a page's blocks in order, in one namespace.

A `python` block must not raise. A `pycon` block must also print what it shows.
"""

import doctest
import re
from functools import partial

import pytest
import warpset as ws
from support import ROOT

BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A page whose code names one of these is skipped without it.
OPTIONAL = {"dask": "2026.11", "pandas": None, "pyarrow": None}
# Each block after this makes one call, and one more for each array that it stores.
ONE_REQUEST = "## Examples\n\nEach of these is one request."
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text())
]


@pytest.mark.usefixtures("c")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, server, monkeypatch, tmp_path):
    code = "".join(block[2] for block in BLOCK.finditer(page.read_text()))
    for package, oldest in OPTIONAL.items():
        if package in code:
            pytest.importorskip(package, oldest)
    monkeypatch.chdir(tmp_path)
    # Whatever address a page shows, it talks to the test's server.
    for module in ws, ws.aio:

        def connect(address=None, connect=module.connect, **options):
            return connect(server.address, **options)

        monkeypatch.setattr(module, "connect", connect)
    if "flight.connect" in code:
        flight = pytest.importorskip("pyarrow.flight")
        direct = [("grpc.enable_http_proxy", 0)]
        opener = partial(flight.connect, f"grpc://{server.address}", generic_options=direct)
        monkeypatch.setattr(flight, "connect", lambda _: opener())

    text, names = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(2))
        if block[1] == "python":
            exec(compile("\n" * line + block[2], page, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(block[2], names, page.name, page, line)
            with server.counting_calls() as calls:
                assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            if ONE_REQUEST in text[: block.start()]:
                assert calls.total() == 1 + block[2].count(".put(")
            names = session.globs
