import contextlib
import functools
import itertools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Daemon, Site
from receivers import SECRET, Receiver
from toy import Toy


@pytest.fixture
def scratch():
    """A folder whose path is short enough for sockets."""
    root = Path(tempfile.mkdtemp(prefix="interlock-test-")).resolve()
    yield root
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def serve(scratch, request):
    """Starts daemons, and stops them after the test. In a module that sets POOL, they boot sandboxes ahead."""
    pool = getattr(request.module, "POOL", False)
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def start(policy="", files=None, args=(), **options):
            daemon = Daemon(scratch / str(next(numbers)), policy, files, args, **{"pool": pool, **options})
            cleanup.callback(daemon.stop)
            return daemon.start()

        yield start


@pytest.fixture
def toy(serve, scratch):
    return functools.partial(Toy, serve, scratch)


@pytest.fixture
def site():
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **options: cleanup.enter_context(contextlib.closing(Site(*args, **options)))


@pytest.fixture
def receiver():
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **options: cleanup.enter_context(contextlib.closing(Receiver(*args, **options)))


@pytest.fixture
def endpoint(scratch):
    """Makes a [[notify]] table, and the files that it names."""

    def table(url, kind="webhook", name=None, secret=SECRET, **keys):
        name = name or kind
        (scratch / f"{name}.url").write_text(url + "\n")
        keys = {"format": kind, "name": name, "url_file": str(scratch / f"{name}.url"), **keys}
        if kind == "webhook":
            (scratch / f"{name}.secret").write_bytes(secret if isinstance(secret, bytes) else secret.encode())
            keys["secret_file"] = str(scratch / f"{name}.secret")
        return "[[notify]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())

    return table
