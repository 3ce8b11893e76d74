"""An ordinary user takes real projects from their packages to a push, inside, with no policy but routes."""

import json
import shutil
from pathlib import Path

import pytest
from git_servers import GitServers, git
from ordinary import Ordinary
from packages import MIRROR, maven_plugin, mirror
from test_machines import reachable  # noqa: F401  # a fixture

TOKEN = "made-up-7f3k9q2m8x4c6z1b5n"
WITH_TOKEN = MIRROR.replace("//", f"//ann:{TOKEN}@")
JAVA = Path(shutil.which("javac")).resolve().parents[1]

SETTINGS = {
    ".config/pip/pip.conf": f"[global]\nindex-url = {WITH_TOKEN}/pip\ntrusted-host = pkg.example\n",
    ".npmrc": f"registry={MIRROR}/npm/\n//pkg.example/npm/:_authToken={TOKEN}\n",
    ".config/go/env": f"GOPROXY={WITH_TOKEN}/go\nGOSUMDB=off\n",
    ".cargo/config.toml": "[net]\ngit-fetch-with-cli = true\n[source.crates-io]\nreplace-with = 'corp'\n"
    f"[source.corp]\nregistry = '{MIRROR}/index'\n",
    ".cargo/credentials.toml": f"[registry]\ntoken = '{TOKEN}'\n",
    ".m2/settings.xml": f"<settings><servers><server><id>corp</id><password>{TOKEN}</password></server></servers>"
    f"<mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>{MIRROR}/maven</url></mirror></mirrors></settings>",
    ".config/git/ignore": "\n".join([".venv", "__pycache__", "dist", "build", "*.egg-info", "node_modules", "target"]),
}

# The system's programs, laid out as their version managers would. Each must be found here, and not in /usr/bin.
TOOLCHAINS = f"""
install -D /usr/bin/python3 .pyenv/versions/3/bin/python3
mkdir -p .pyenv/shims .nvm/alias .sdkman/candidates/java
ln -s /usr/lib .pyenv/versions/3/lib
printf '#!/bin/sh\\nexec ~/.pyenv/versions/3/bin/python3 "$@"\\n' > .pyenv/shims/python3 && chmod +x .pyenv/shims/*
install -D /usr/bin/node .nvm/versions/node/v1.0.0/bin/node && echo 1 > .nvm/alias/default
install -D /usr/bin/cargo .cargo/bin/cargo
install -D /usr/bin/go .go/bin/go && ln -s $(/usr/bin/go env GOROOT)/{{pkg,src,VERSION}} .go/
ln -s {JAVA} .sdkman/candidates/java/current
"""

PLUGINS = "".join(maven_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))

# Each has its files, where its tool is, what builds and tests it, and what shows that the next session has its cache.
PROJECTS = {
    "python": (
        {
            "setup.py": "from setuptools import setup\nsetup(name='app', version='1', py_modules=['app'])\n",
            "app.py": "import greet\nLOUD = greet.WORD.upper()\n",
            "test_app.py": "import unittest, app\nclass Test(unittest.TestCase):\n"
            "    def test(self): print('tested', app.LOUD)\n",
        },
        ".pyenv/shims/python3",
        """python3 -m venv --without-pip --system-site-packages .venv; . .venv/bin/activate
        python -m pip install -q greet; python setup.py -q bdist_wheel; test -f dist/app-1-*.whl; python -m unittest""",
        'python3 -m pip cache dir | grep "^$HOME/"',
    ),
    "node": (
        {
            "package.json": json.dumps({"scripts": {"build": "mkdir dist && cp app.js dist", "test": "node test.js"}}),
            "app.js": "exports.loud = require('greet').word.toUpperCase()",
            "test.js": "console.log('tested', require('./dist/app').loud)",
        },
        ".nvm/versions/node/v1.0.0/bin/node",
        "export npm_config_update_notifier=false; npm install --no-audit greet; npm run build; npm test",
        "npm ci --offline --no-audit --no-update-notifier",
    ),
    "go": (
        {
            "go.mod": "module app\n\ngo 1.19\n",
            "app.go": 'package main\n\nimport "strings"\nimport "words.example/greet"\n\n'
            "var loud = strings.ToUpper(greet.Word)\n\nfunc main() {}\n",
            "app_test.go": 'package main\n\nimport "testing"\n\nfunc Test(t *testing.T) { t.Log("tested", loud) }\n',
        },
        ".go/bin/go",
        "go get words.example/greet@v1.0.0; go build -o dist/app; go test -v -vet=off",
        "GOPROXY=off go mod verify",
    ),
    "rust": (
        {
            "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
            "src/lib.rs": '#[test]\nfn loud() { println!("tested {}", greet::WORD.to_uppercase()); }\n',
        },
        ".cargo/bin/cargo",
        "cargo build; cargo test --lib -- --nocapture",
        "cargo fetch --offline",
    ),
    "java": (
        {
            "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>club</groupId><artifactId>app</artifactId>"
            "<version>1</version><properties><maven.compiler.release>11</maven.compiler.release></properties>"
            "<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>"
            f"</dependency></dependencies><build><plugins>{PLUGINS}</plugins></build></project>",
            "src/main/java/App.java": 'class App { static String loud = "hello".toUpperCase(); }',
            "src/test/java/AppTest.java": "public class AppTest { @org.junit.Test public void loud() { "
            'System.out.println("tested " + App.loud); } }',
        },
        ".sdkman/candidates/java/current/bin/java",
        "MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn -B -q test -DforkCount=0",
        "test -f ~/.m2/repository/junit/junit/4.x/junit-4.x.jar",
    ),
}


@pytest.mark.usefixtures("reachable")
def test_projects_in_five_languages_are_installed_built_tested_committed_and_pushed(scratch, site, request):
    ann = Ordinary(scratch)
    servers = GitServers(scratch / "servers")
    request.addfinalizer(servers.close)
    servers.furnish(ann.home)
    ann.write(SETTINGS)
    ann.shell(TOOLCHAINS)
    packages = site(mirror(scratch / "index"), content_type="text/html")
    files = {f"{name}/{path}": text for name, (own, *_) in PROJECTS.items() for path, text in own.items()}
    daemon = ann.daemon(f'[network]\nroutes = {{ "pkg.example:80" = "{packages.address}", {servers.routes} }}', files)
    request.addfinalizer(daemon.start().stop)

    def run(name, line, session, code=0):
        """As a line, so that the rules see all of it."""
        argv = ["run", "--session", f"{name}-{session}", "--wait", "0", "--", "bash", "-ec", line]
        done = daemon.cli(*argv, cwd=daemon.workspace / name, **ann.options(PATH=path))
        assert done.returncode == code, f"{name}: {done.out}{done.err}"
        return done.out

    path = ":".join([*(str((ann.home / tool).parent) for _, tool, *_ in PROJECTS.values()), "/usr/bin"])
    for name, (_, tool, steps, from_cache) in PROJECTS.items():
        remote = servers.create(name)
        ann.shell(f"git init -q -b topic; git remote add origin {servers.url(name, 'ssh')}", daemon.workspace / name)
        said = run(name, f"command -v {Path(tool).name}; {steps}", "first")
        assert said.startswith(f"{ann.home}/{tool}\n") and "tested HELLO" in said
        run(name, "git add -A; git commit -qm 'It works'", "first")
        # The session has run what strangers wrote, so the default pack wants a person's word for the default branch.
        run(name, "git push -q origin topic:main", "first", code=126)
        run(name, "git push -q origin topic", "first")
        assert git(remote, "log", "--format=%an: %s", "topic") == "Ann: It works"
        asked = len(packages.requests)
        run(name, from_cache, "next")
        assert len(packages.requests) == asked
    assert not any("Authorization" in one.headers for one in packages.requests)
