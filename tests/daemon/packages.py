"""One small package for each language, and the files of a mirror that serves them."""

import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from ordinary import write_files

MIRROR = "http://pkg.example"
DEBIAN_MAVEN = Path("/usr/share/maven-repo")


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def for_pip(name="greet"):
    wheel = {
        f"{name}.py": "WORD = 'hello'",
        f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.0.dist-info/RECORD": "",
    }
    file = f"{name}-1.0-py3-none-any.whl"
    return {f"/pip/{name}/": f'<!DOCTYPE html><a href="/{file}">{file}</a>'.encode(), f"/{file}": zipped(wheel)}


def for_npm(name="greet", address=MIRROR):
    about = {"name": name, "version": "1.0.0"}
    archive = tarred({"package/package.json": json.dumps(about), "package/index.js": "exports.word = 'hello'"})
    about["dist"] = {"tarball": f"{address}/npm/{name}.tgz", "shasum": hashlib.sha1(archive).hexdigest()}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about}}
    return {f"/npm/{name}": json.dumps(listing).encode(), f"/npm/{name}.tgz": archive}


def for_go(name="greet"):
    module = f"module words.example/{name}\n"
    files = {"go.mod": module, "greet.go": 'package greet\n\nconst Word = "hello"\n'}
    at = f"/go/words.example/{name}/@v/v1.0.0"
    return {
        f"{at}.info": b'{"Version": "v1.0.0"}',
        f"{at}.mod": module.encode(),
        f"{at}.zip": zipped({f"words.example/{name}@v1.0.0/{path}": text for path, text in files.items()}),
    }


def for_cargo(folder):
    """Debian 12's cargo knows only an index in git, which git can fetch as plain files."""
    manifest = '[package]\nname = "greet"\nversion = "1.0.0"\n'
    crate = tarred({"greet-1.0.0/Cargo.toml": manifest, "greet-1.0.0/src/lib.rs": 'pub const WORD: &str = "hello";'})
    entry = {"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    write_files(folder, {"config.json": json.dumps({"dl": f"{MIRROR}/crates"}), "gr/ee/greet": json.dumps(entry)})
    commit = "git init -q && git add -A && git -c user.name=A -c user.email=a@x.example commit -qm index"
    subprocess.run(f"{commit} && git update-server-info", shell=True, cwd=folder, check=True)
    git = folder / ".git"
    index = {f"/index/{path.relative_to(git)}": path.read_bytes() for path in git.rglob("*") if path.is_file()}
    return {**index, "/crates/greet/1.0.0/download": crate}


def for_maven(path):
    """Maven's plugins and JUnit are Debian's."""
    file = DEBIAN_MAVEN / path.removeprefix("/maven/").removesuffix(".sha1")
    if ".." in path or not file.is_file():
        return None
    return hashlib.sha1(file.read_bytes()).hexdigest().encode() if path.endswith(".sha1") else file.read_bytes()


def maven_plugin(name):
    versions = (path.name for path in (DEBIAN_MAVEN / "org/apache/maven/plugins" / name).iterdir())
    newest = max(versions, key=lambda version: [int(part) for part in version.split(".")])
    return f"<plugin><artifactId>{name}</artifactId><version>{newest}</version></plugin>"


def mirror(folder):
    """The pages for a Site."""
    files = {**for_pip(), **for_npm(), **for_go(), **for_cargo(folder)}
    return lambda path: for_maven(path) if path.startswith("/maven/") else files.get(urlsplit(path).path)
