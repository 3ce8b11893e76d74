"""Real git servers on loopback, for ssh and HTTPS, and a user's home that can log in to them. Both need root."""

import base64
import contextlib
import http.server
import os
import pwd
import socket
import subprocess
import threading

from harness import eventually
from service import make_certificate

HOST = "git.example"
PASSWORD = "made-up-7q2w9e4r6t1y8u3i"
PLAIN = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null"}


def run(*argv, env=PLAIN, **options):
    done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def git(folder, *args):
    identity = ["-c", "user.name=Host", "-c", "user.email=host@corp.example", "-c", "safe.directory=*"]
    return run("git", *identity, "-C", folder, *args)


class Handler(http.server.BaseHTTPRequestHandler):
    """git http-backend, which needs the password unless the repository's name starts with "open"."""

    protocol_version = "HTTP/1.1"

    def read_body(self):
        if "Content-Length" in self.headers or "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body), "Set-Cookie": "login=1"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        body = self.read_body()
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        if self.path.startswith("/api/"):
            return self.answer(
                200, {"Content-Type": "application/json"}, self.server.api(self.command, self.path, body)
            )
        login = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != login and not self.path.startswith("/open"):
            return self.answer(401, {"WWW-Authenticate": 'Basic realm="git"'}, b"")
        path, _, query = self.path.partition("?")
        variables = {"HTTP_" + name.upper().replace("-", "_"): value for name, value in self.headers.items()}
        variables |= {"GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "ann"}
        variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        variables |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "CONTENT_LENGTH": str(len(body))}
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=PLAIN | variables, capture_output=True, check=False
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self.answer(int(headers.pop("Status", "200")[:3]), headers, content)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class GitServers:
    """Serves the bare repositories in `folder` as git.example, over both. Put `routes` under [network]."""

    def __init__(self, root):
        self.root = root
        self.folder = root / "repositories"
        self.folder.mkdir(parents=True)
        self.authority, context = make_certificate(root, f"DNS:{HOST}")
        self._web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._web.socket = context.wrap_socket(self._web.socket, server_side=True, do_handshake_on_connect=False)
        self._web.folder = self.folder
        self.api = lambda *_: b'{"seen": "%s"}' % PASSWORD.encode()
        self._web.api = lambda *request: self.api(*request)  # noqa: PLW0108
        self._web.requests = self.requests = []
        threading.Thread(target=self._web.serve_forever, args=(0.02,), daemon=True).start()
        port = self._start_sshd()
        self.routes = f'"{HOST}:22" = "127.0.0.1:{port}", "{HOST}:443" = "127.0.0.1:{self._web.server_port}"'

    def _start_sshd(self):
        for name in ("host-key", "user-key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.root / name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # The key opens nothing but git's own commands, on these repositories.
        only_git = f'cd {self.folder} && git-shell -c \\"$SSH_ORIGINAL_COMMAND\\"'
        (self.root / "keys").write_text(f'restrict,command="{only_git}" {(self.root / "user-key.pub").read_text()}')
        (self.root / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {self.root}/host-key\nAuthorizedKeysFile {self.root}/keys\n"
            "PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\nAcceptEnv GIT_PROTOCOL\n"
            f"KexAlgorithms curve25519-sha256\nSetEnv HOME={self.root}\n"
        )
        os.makedirs("/run/sshd", exist_ok=True)
        log = self.root / "sshd.log"
        self._sshd = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", self.root / "sshd_config", "-E", log])
        eventually(lambda: log.exists() and "listening" in log.read_text(), "sshd's start")
        return port

    def create(self, name, branch="main"):
        """A repository with one commit. Returns its folder."""
        folder = self.folder / f"{name}.git"
        git(self.folder, "init", "-q", "--bare", "-b", branch, folder)
        commit = git(folder, "commit-tree", "-m", "first", git(folder, "hash-object", "-w", "-t", "tree", "/dev/null"))
        git(folder, "update-ref", "HEAD", commit)
        return folder

    def url(self, name, way):
        return f"{HOST}:{name}.git" if way == "ssh" else f"https://{HOST}/{name}.git"

    def furnish(self, home, settings="", owner=None):
        """Gives a home a name, an ssh key and a stored login, as a developer has them."""
        files = {
            ".ssh/id_ed25519": (self.root / "user-key").read_text(),
            ".ssh/id_ed25519.pub": (self.root / "user-key.pub").read_text(),
            ".ssh/known_hosts": f"{HOST} {(self.root / 'host-key.pub').read_text()}",
            ".ssh/config": f"Host short\nHostName {HOST}\nHost *\nUser {pwd.getpwuid(os.geteuid()).pw_name}\n"
            f"IdentityFile {home}/.ssh/id_ed25519\nUserKnownHostsFile {home}/.ssh/known_hosts\n",
            ".git-credentials": f"https://ann:{PASSWORD}@{HOST}\n",
            "authority.pem": self.authority.read_text(),
            ".gitconfig": "[user]\nname = Ann\nemail = ann@corp.example\n[credential]\nhelper = store\n"
            f'[http "https://{HOST}"]\nsslCAInfo = ~/authority.pem\n{settings}',
        }
        for name, content in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content)
            (home / name).chmod(0o600)
        if owner:
            run("chown", "-R", f"{owner}:", home)

    def close(self):
        self._sshd.terminate()
        self._sshd.wait()
        with contextlib.closing(self._web.socket):
            self._web.shutdown()
