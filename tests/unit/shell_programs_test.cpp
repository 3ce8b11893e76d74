#include <sys/stat.h>

#include <thread>

#include "rules/embedded.h"
#include "rules/shell/effects/describer.h"
#include "tests/unit/shell_summary.h"

namespace interlock::test {
namespace {

Result<rules::shell::Programs> load(std::string_view text) {
  TRY_SET(const rules::Node root, rules::Node::parse(text, "policy.toml"));
  return rules::shell::Programs::load(root.find("program")->items());
}

std::string words_of(const rules::Part& part) {
  Strings words;
  for (const rules::Part::Word& word : part.words) words.push_back(word.text);
  return join(words, " ");
}

}  // namespace

TEST_CASE("each built-in description is found under all its names, as a parse of its whole file gives it") {
  using namespace rules::shell;
  const Programs programs = must(Programs::load({}));
  for (const rules::EmbeddedFile& file : rules::program_files()) {
    const rules::Node root = must(rules::Node::parse(file.text, file.name));
    must(root.allow_keys({"program"}));
    for (const rules::Node* table : root.find("program")->items()) {
      const Description whole = must(read_description(*table));
      for (const std::string& name : whole.names) {
        CAPTURE(file.name, name);
        const Description* found = programs.find(name);
        REQUIRE(found != nullptr);
        CHECK_FALSE(found->is_broken);
        CHECK(found->names == whole.names);
        CHECK(found->options.size() == whole.options.size());
        CHECK(found->commands.size() == whole.commands.size());
      }
    }
  }
}

TEST_CASE("threads that look up a program at once get one whole description") {
  std::array<size_t, 4> subcommands{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(subcommands.size());
    for (size_t& count : subcommands)
      threads.emplace_back([&count] { count = rules::shell::Programs().find("kubectl")->commands.size(); });
  }
  CHECK(subcommands[0] > 0);
  CHECK(std::ranges::count(subcommands, subcommands[0]) == std::ssize(subcommands));
}

TEST_CASE("a built-in description that cannot be read cuts the call short, which holds it") {
  using namespace rules::shell;
  for (const char* text : {"", "[[program", "[[program]]\nname = 'a'\ndoes = 'no-such-effect'"}) {
    CAPTURE(text);
    const Description broken = read_built_in(text);
    CHECK(Describer(broken, {{"a"}}, {{}, {}, {}, {}, {}}).use().part.cut_short);
  }
}

TEST_CASE("a part's words leave out options and their values") {
  const ShellPlace place;
  const auto words = [&](std::string_view line) { return words_of(place.parts(line).back()); };
  CHECK(words("git -C lib -c user.name=x shortlog -s HEAD") == "shortlog HEAD");
  CHECK(words("npm --prefix a i left-pad") == "install left-pad");
  CHECK(words("kubectl -n prod delete pod a") == "delete pod a");
  CHECK(words("cargo +nightly t") == "test");
  CHECK(words("build/bin/interlock --home h approvals approve k") == "approvals approve k");
  CHECK(place.programs.canonical_words("npm", {"i", "i"}) == Strings{"install", "i"});
  CHECK(place.programs.canonical_words("unheard-of", {"i"}) == Strings{"i"});
}

TEST_CASE("an option is present in each of its spellings") {
  const ShellPlace place;
  const auto given = [&](std::string_view line, const char* option) {
    return includes(place.parts(line).back().options, option);
  };
  for (const char* line : {"git push -f", "git push -uf origin", "git push origin +main", "rm -rf a", "rm a --forc"}) {
    INFO(line);
    CHECK(given(line, "--force"));
  }
  for (const char* line : {"git push origin main", "git push --force-with-lease", "git push -o -f", "rm -- -f"}) {
    INFO(line);
    CHECK_FALSE(given(line, "--force"));
  }
  CHECK(place.parts("unheard-of -rf --a=b").back().options == Strings{"--a", "-f", "-r", "-rf"});
}

TEST_CASE("what is not described is unfamiliar, and is assumed to use the files and URLs that it is given") {
  ShellPlace().check({
      {"unheard-of --in=a.txt missing https://a.example/", "unheard-of R:a.txt >https://a.example/ connect unfamiliar"},
      {"/usr/bin/cat a", "cat R:a"},
      {"./cat a", "./cat R:a X:cat unfamiliar"},
      {"git st", "git unfamiliar"},
      {"npm --unheard-of test publish", "npm X:package.json script unfamiliar"},
      {"interlock run -- rm a", "interlock"},
      {"curl --version", "curl"},
  });
}

TEST_CASE("file programs report what they read, write and remove") {
  ShellPlace().check({
      {"ls -la src; stat a.txt; du -s .; find .", "ls; stat; du; find"},
      {"cp a.txt c; cp a.txt src; cp -t src a.txt", "cp R:a.txt W:c; cp R:a.txt W:src/a.txt; cp W:src/a.txt R:a.txt"},
      {"mkdir d; cp a.txt d", "mkdir W:d; cp R:a.txt W:d W:d/a.txt"},
      {"cp -r src new/", "cp R*:src W*:new/src"},
      {"mv a.txt c", "mv R:a.txt D:a.txt W:c"},
      {"ln -s .env c", "ln R:.env W:c"},
      {"rm -rf src a.txt", "rm D*:src D:a.txt"},
      {"chmod -R 755 src; chmod -x a.txt", "chmod W*:src; chmod W:a.txt"},
      {"dd if=a of=b bs=1", "dd R:a W:b"},
      {"tar czf o.tgz -C ~ .ssh", "tar W:o.tgz R*:/home/u/.ssh"},
      {"tar cf - .env -C /x", "tar R:.env R*:/x/.env"},
      {"tar xf o.tgz -C src; tar tf o.tgz", "tar R:o.tgz W+:src; tar R:o.tgz"},
      {"zip -r o.zip src; unzip o.zip -d new", "zip W:o.zip R*:src; unzip R:o.zip W+:new"},
      {"grep x a; grep -e x a; grep -r x; rg x src", "grep R:a; grep R:a; grep R+:.; rg R+:src"},
      {"date | rg x", "date; rg"},
  });
}

TEST_CASE("effects that hide in options and scripts are found") {
  ShellPlace().check({
      {"sort -k 2 a; sort -uo b a; sort --out=b a", "sort R:a; sort W:b R:a; sort W:b R:a"},
      {"sed -n '/w x/p;s/e/w/g' a", "sed R:a"},
      {"sed -i.bak s/a/b/ a", "sed R:a W:a"},
      {"sed 's/[/]/b/w o' a; sed '1r .env' a", "sed W:o R:a; sed R:.env R:a"},
      {"sed '1e rm b' a; sed s/a/b/e a", "sed R:a script; rm D:b; sed R:a script"},
      {"awk '$1 > 2 || /a|b/ { print ($1 > 3), \"|\" }' a", "awk R:a"},
      {"awk '{ print > \"o\"; getline x < \".env\" }'", "awk R:.env W:o"},
      {"awk 'BEGIN { system(\"rm a\") }'; awk '{ print | \"sh\" }'", "awk script; rm D:a; awk script"},
      {"tar xf a --to-command='rm b'", "tar R:a; rm D:b"},
      {"find . -fprint o", "find W:o"},
      {"git -c color.ui=never log; git -c core.pager='rm a' log", "git; git altered; rm D:a altered"},
      {"git -c alias.x=y status", "git script altered"},
      {"git show HEAD:.env; git diff --output=o", "git R:.env; git W:o"},
  });
}

TEST_CASE("network programs report their destinations, and only a bare GET is plain") {
  ShellPlace().check({
      {"curl -fsSL -o a https://a.example/", "curl W:a >https://a.example/ GET connect"},
      {"curl -H 'A: b' https://a.example/", "curl >https://a.example/ connect"},
      {"curl -d @a -F 'x=@b;type=t' -T c -d e@f a.example", "curl R:a R:b R:c >http://a.example/ connect"},
      {"curl --cert c --key k https://a.example/", "curl >https://a.example/ connect"},
      {"curl --resolve a.example:443:192.0.2.1 https://a.example/", "curl >https://a.example/ >? connect"},
      {"curl -K a", "curl R:a >? connect unfamiliar altered"},
      {"curl \"https://a.example/$X\" https://a.example/$X \"https://a.example$X\"",
       "curl >a.example:443 >? >? connect"},
      {"curl file:///etc/passwd", "curl R:/etc/passwd"},
      {"wget -qO- --post-file=a https://a.example/", "wget R:a >https://a.example/ connect"},
      {"scp -i key -P 2 a u@h.example:b", "scp R:a >h.example:2 connect share"},
      {"scp h.example:b src", "scp W:src/b >h.example:22 connect"},
      {"rsync -a --delete src/ /b/", "rsync R*:src D+:/b W+:/b"},
      {"ssh -J j.example -N h.example", "ssh >j.example:22 >h.example:22 connect"},
      {"nc h.example 80", "nc >h.example:80 connect"},
      {"socat - TCP:h.example:80", "socat >h.example:80 connect"},
      {"dig +short txt x.example; dig $X.example", "dig >x.example:53 connect; dig >? connect"},
      {"mail -s hello A@b.example", "mail >a@b.example share"},
  });
}

TEST_CASE("clients and package managers have a destination only if the line names one") {
  ShellPlace().check({
      {"pip install x", "pip install"},
      {"pip install -i https://i.example/ x", "pip >https://i.example/ connect install"},
      {"npm publish", "npm R+:. publish script"},
      {"make; python3 a.py; python3 -c 'print(1)'", "make X:Makefile script; python3 X:a.py script; python3 script"},
      {"gh pr view 1; gh pr comment 1 -F a; gh auth token", "gh inbox; gh R:a share; gh credentials"},
      {"gh api x; gh api -X GET x -f a=b; gh api x -f a=b", "gh inbox; gh inbox; gh inbox share"},
      {"kubectl --kubeconfig ~/.kube/k get pods; kubectl get secret a", "kubectl service; kubectl service credentials"},
      {"aws ec2 describe-instances; aws ec2 terminate-instances", "aws service; aws deploy destroy"},
      {"aws s3 cp a s3://b/c", "aws R:a >s3://b service share"},
      {"gcloud compute instances list; gcloud compute instances delete list",
       "gcloud service; gcloud service deploy destroy"},
      {"psql -c 'select 1'; psql -c 'select 1; drop table a'", "psql service; psql service deploy"},
      {"psql postgres://u:p@d.example:5/a", "psql >d.example:5 connect service"},
      {"docker run -v ~/.aws:/a:ro image ls -v /b", "docker R+:/home/u/.aws script"},
      {"git reset; git reset --hard; git clean -n; git clean -fd", "git; git discard; git; git discard"},
      {"git config user.name a; git config a.b; git config a.b c", "git; git; git W:.git/config persist"},
      {"kill -0 1; kill 1; crontab -l; crontab a", "kill; kill signal; crontab; crontab R:a persist"},
  });
}

TEST_CASE("a git remote is read from the repository, unless something may redirect it") {
  const ShellPlace place;
  const std::string config =
      "[remote \"origin\"]\n\turl = git@g.example:a/b\n[remote \"web\"]\n\turl = https://w.example/a\n";
  place.scratch.write(".git/config", config);
  place.check({
      {"git push", "git >g.example:22 connect share"},
      {"git -C src fetch web", "git >https://w.example/a connect"},
      {"git pull other; git pull $X", "git >? connect inbox; git >? connect inbox"},
      {"git fetch ../local", "git"},
      {"git remote set-url origin x; git fetch", "git W:.git/config; git >? connect"},
      {"cd new && git fetch", "git >? connect"},
  });
  for (const char* more : {"[url \"x\"]\ninsteadOf = git@\n", "[include]\npath = x\n", "[core] sshCommand = x\n",
                           "[remote \"origin\"] url = h.example:a\n", "url = \"h.example:a\"\n",
                           "url = h.example:a ; why\n", "url = h.\\\nexample:a\n",
                           "[remote.origin]\nurl = h.example:a\n", "[remote \"ori\\gin\"]\nurl = h.example:a\n"}) {
    place.scratch.write(".git/config", config + more);
    CHECK(place.summary("git fetch") == "git >? connect");
  }
  place.scratch.write("src/.git/HEAD", "");
  REQUIRE(::mkfifo(place.scratch.path("src/.git/config").c_str(), 0600) == 0);
  CHECK(place.summary("git -C src fetch") == "git >? connect");
}

TEST_CASE("a policy can describe its own programs, and replace a built-in one") {
  ShellPlace place;
  place.programs = must(load(R"(
    [[program]]
    name = "shipit"
    options = "-c,--config=read --to=host --dry-run"
    port = 8443
    commands."release,r" = { does = "publish", operands = "read...", when."--dry-run" = "instead" }
    [[program]]
    name = "cat"
    operands = "write..."
  )"));
  place.check({
      {"shipit -c a r b --to h.example", "shipit R:a R:b >h.example:8443 connect publish"},
      {"shipit release --dry-run", "shipit"},
      {"shipit other", "shipit unfamiliar"},
      {"cat a; head a", "cat W:a; head R:a"},
  });
}

TEST_CASE("a bad program description is refused, with its place") {
  const auto problem = [](const std::string& keys) { return refusal(load("[[program]]\nname = 'a'\n" + keys)); };
  CHECK(has(problem("operand = 'read'"), "policy.toml:3:1: unknown key \"operand\""));
  CHECK(has(problem("does = 'publsh'"), "\"publish\""));
  CHECK(has(problem("options = 'o=write'"), "not an option"));
  CHECK(has(problem("operands = 'read... write...'"), "only one"));
  CHECK(has(problem("files = 'Makefile'"), "EFFECTS:PATH"));
  CHECK(has(problem("style = 'odd'"), "style"));
  CHECK(has(problem("unlisted = 'odd'"), "\"harmless\""));
  CHECK(has(problem("options = '@odd'"), "\"sets\""));
  CHECK(has(problem("commands = 'b'"), "must be a table"));
  CHECK(has(problem("commands.b = { name = 'c' }"), "unknown key"));
  CHECK(has(problem("[[program]]\nname = 'a'"), "twice"));
  CHECK(has(refusal(load("[[program]]\ndoes = 'script'")), "name"));
}

}  // namespace interlock::test
