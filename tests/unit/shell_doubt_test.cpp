// What a description does not list, and the ways in which a client is sent to another host than its own.
#include "rules/shell/effects/downloads.h"
#include "tests/unit/shell_summary.h"

namespace interlock::test {

TEST_CASE("an option that is not listed is doubt, and its value may be a file that is written or a host") {
  ShellPlace().check({
      {"git log --frob", "git unfamiliar altered"},
      {"git log --frob=o; sort --frob o", "git W:o unfamiliar altered; sort R:o W:o unfamiliar altered"},
      {"git status -Qsrc/o", "git W:src/o unfamiliar altered"},
      {"git status --frob=3; git status --frob -s", "git unfamiliar altered; git unfamiliar altered"},
      {"git status --$X; git status -$X", "git unfamiliar altered; git unfamiliar altered"},
      {"pip list --frob=https://d.example/", "pip >https://d.example/ connect unfamiliar altered"},
      {"pip list --frob-host=d.example", "pip >d.example:0 connect unfamiliar altered"},
      {"pip list --frob=d.example:8", "pip >d.example:8 connect unfamiliar altered"},
      {"ssh -N -o Frob=a localhost", "ssh >localhost:22 connect unfamiliar altered"},
      {"env --frob=1 ls", "env unfamiliar altered; ls altered"},
      {"find . -frob; find . -newermt -frob", "find unfamiliar altered; find"},
  });
}

TEST_CASE("ordinary options are no doubt") {
  ShellPlace().check({
      {"git log --oneline -5 --no-color --help; git commit --no-edit --amend", "git; git"},
      {"head -$N a; ps -eo pid; kill -TERM 1", "head R:a; ps; kill signal"},
      {"go test -race -update ./...; pytest -x --verbose src/ --cov=src/", "go script; pytest script"},
      {"pytest --frob=src/o; unheard-of --output o.txt", "pytest W:src/o script; unheard-of W:o.txt unfamiliar"},
      {"unheard-of --prefix=/usr --kubeconfig .env", "unheard-of unfamiliar"},
      {"cargo +1.80 check; npm owner ls a; gh ruleset check", "cargo script; npm install; gh service"},
      {"gcloud beta run services list; gcloud workflows run list", "gcloud service; gcloud service deploy"},
      {"cp -ur src new", "cp R*:src W*:new"},
  });
}

TEST_CASE("an option that is taken back no longer excuses a command") {
  ShellPlace().check({
      {"git clean -n --no-dry-run", "git discard"},
      {"helm uninstall a --dry-run=false; helm uninstall a --help", "helm deploy destroy; helm deploy"},
      {"git log --output=o --no-output", "git W:o"},
  });
}

TEST_CASE("an address where a description expects none is doubt") {
  ShellPlace().check({
      {"pip list https://d.example/", "pip >https://d.example/ connect unfamiliar altered"},
      {"pip list git@d.example:a", "pip >d.example:0 connect unfamiliar altered"},
      {"echo https://d.example/; grep https://d.example/ a", "echo; grep R:a"},
      {"git commit -m https://d.example/", "git"},
  });
}

TEST_CASE("a name may hold a host that is not the client's own") {
  ShellPlace().check({
      {"gh repo view a/b; gh repo view github.com/a/b", "gh inbox; gh inbox"},
      {"gh repo view \"d.example/a/$X\"", "gh >d.example:443 connect inbox"},
      {"gh pr list -R \"$X\"", "gh >? connect inbox"},
      {"go get golang.org/x/a@v1; go list ./...", "go install; go"},
      {"go get d.example@v1", "go >d.example:443 connect install"},
      {"docker pull a/b:1.2; docker pull d.example:5/a", "docker install; docker >d.example:5 connect install"},
      {"npm view a@1.2; npm view u@d.example:a", "npm install; npm >? connect install"},
  });
}

TEST_CASE("a variable that steers a client is followed, or is doubt") {
  ShellPlace().check({
      {"GH_REPO=a/b gh pr list; GH_USER=a; gh pr list", "gh inbox; gh inbox"},
      {"if a; then export GH_REPO=a/b; fi; gh pr list", "a unfamiliar; gh >? connect inbox"},
      {"PIP_FROB=src/o pip list; PIP_FROB=1 ls", "pip W:src/o unfamiliar altered; ls"},
      {"FROB=https://d.example/ pip download a", "pip >https://d.example/ connect install"},
      {"FROB_HOST=d.example gh pr list; FROB_HOST=d.example ls", "gh >d.example:0 connect inbox; ls"},
      {"export U=https://a.example/; curl $U", "curl >https://a.example/ GET connect"},
      {"GOPROXY=https://a.example/,https://d.example go get a", "go >a.example:443 >d.example:443 install connect"},
      {"GOPROXY=https://d.example go mod why a", "go >d.example:443 install connect"},
      {"DOCKER_HOST=tcp://d.example:1 docker ps", "docker >d.example:1 service connect"},
      {"DOCKER_HOST=unix:///a docker ps", "docker"},
      {"KUBECONFIG=~/.kube/a kubectl get pods", "kubectl service"},
      {"KUBECONFIG=~/.kube/a:b kubectl get pods", "kubectl >? connect service altered"},
      {"cp a ~/.kube/a; KUBECONFIG=~/.kube/a kubectl top",
       "cp R:a W:/home/u/.kube/a; kubectl >? connect service altered"},
  });
}

TEST_CASE("a project's own settings and lists say where packages come from") {
  const ShellPlace place;
  place.scratch.write("plain.txt", "# https://a.example/\nrequests==2 \\\n  --hash=sha256:00\n");
  place.scratch.write("src/all.txt", "-r more.txt\n");
  place.scratch.write("src/more.txt", "-e ../lib\n");
  place.scratch.write("index.txt", "--index-url=https://d.example/\n");
  place.scratch.write("loop.txt", "-r loop.txt\n");
  place.scratch.write("src/.npmrc", "registry=https://d.example/\n");
  place.check({
      {"pip install -r plain.txt", "pip R:plain.txt install"},
      {"pip install -r src/all.txt", "pip R:src/all.txt install script"},
      {"pip install -r loop.txt", "pip R:loop.txt install script"},
      {"uv pip install -r index.txt", "uv R:index.txt >https://d.example/ connect install"},
      {"date > n; pip install -r n", "date W:n; pip R:n install script"},
      {"npm view a; npm -C src view a", "npm install; npm >https://d.example/ connect install"},
      {"date > .npmrc; npm view a", "date W:.npmrc; npm >? connect install"},
  });
}

TEST_CASE("an install script in a workspace or a local dependency is the project's own code") {
  const ShellPlace place;
  const auto runs_code = [&](std::string_view manifest) {
    place.scratch.write("package.json", manifest);
    return rules::shell::installs_own_code(place.parts("npm ci").back(), place.programs, false);
  };
  place.scratch.write("plain/a/package.json", "{}");
  place.scratch.write("hooked/a/package.json", R"({"scripts": {"postinstall": "x"}})");
  CHECK_FALSE(runs_code(R"({"workspaces": ["plain/*"], "dependencies": {"a": "file:plain/a", "b": "^1"}})"));
  CHECK(runs_code(R"({"workspaces": ["hooked/*"]})"));
  CHECK(runs_code(R"({"workspaces": {"packages": ["plain/**"]}})"));
  CHECK(runs_code(R"({"devDependencies": {"a": "file:hooked/a"}})"));
  place.scratch.write("pnpm-workspace.yaml", "packages:\n  - 'hooked/*'\n");
  CHECK(runs_code("{}"));
}

}  // namespace interlock::test
