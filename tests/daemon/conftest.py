import contextlib
import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Daemon, Site


@pytest.fixture
def scratch():
    """A folder whose path is short enough for sockets."""
    root = Path(tempfile.mkdtemp(prefix="interlock-test-")).resolve()
    yield root
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def serve(scratch):
    """Starts daemons, and stops them after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def start(policy="", files=None, args=(), **options):
            daemon = Daemon(scratch / str(next(numbers)), policy, files, args, **options)
            cleanup.callback(daemon.stop)
            return daemon.start()

        yield start


@pytest.fixture
def site():
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **options: cleanup.enter_context(contextlib.closing(Site(*args, **options)))
