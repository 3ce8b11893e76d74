// The pure parts of reading what git and gh send.

#include "rules/gather/github_requests.h"
#include "sandbox/git/github_nodes.h"
#include "sandbox/git/requests.h"
#include "sandbox/git/wire.h"
#include "tests/support/catch.h"

namespace interlock::test {
namespace {

using namespace std::string_literals;
namespace git = sandbox::git;

const std::string kOldId(40, 'a');
const std::string kNewId(40, 'b');
const std::string kNoId(40, '0');

std::string git_packet(const std::string& content) { return fmt::format("{:04x}{}", content.size() + 4, content); }

TEST_CASE("a push's commands are read once they are whole, and odd ones are refused") {
  const std::string bytes = git_packet("shallow " + kOldId) +
                            git_packet(kOldId + " " + kNewId + " refs/heads/a\0 side-band-64k"s) +
                            git_packet(kOldId + " " + kNoId + " refs/heads/b\n") + "0000";
  for (size_t size = 0; size < bytes.size(); ++size) CHECK(!git::read_push_commands(bytes.substr(0, size)).value());
  using Kind = sandbox::RefUpdate::Kind;
  CHECK(git::read_push_commands(bytes + "PACK").value().value_or(git::PushCommands()).updates ==
        std::vector<sandbox::RefUpdate>{{"refs/heads/a", kOldId, kNewId, Kind::force},
                                        {"refs/heads/b", kOldId, "", Kind::remove}});
  for (const char* name :
       {"HEAD", "refs/heads//a", "refs/heads/../heads/a", "refs/heads/./a", "refs/heads/a b", "refs/heads/*"})
    CHECK(!git::read_push_commands(git_packet(fmt::format("{} {} {}", kOldId, kNewId, name)) + "0000"));
  for (const std::string& odd : {"0001"s, "0004"s, "+000"s, "ffff"s, git_packet("push-cert\0"s)})
    CHECK(!git::read_push_commands(odd + bytes));
}

TEST_CASE("references are found in every protocol, however they are cut, and not in a pack") {
  const std::string start = git_packet("# service=git-upload-pack\n") + "0000";
  const std::string pack = git_packet("packfile\n") + git_packet(std::string(40, 'c') + " refs/heads/no\n");
  const std::pair<std::string, std::string> cases[] = {
      {start + git_packet(kOldId + " HEAD\0symref=HEAD:refs/heads/live x\n"s) +
           git_packet(kNewId + " refs/tags/a^{}\n") + "0000",
       "refs/heads/live"},
      {git_packet("version 2\n") + "0000" + git_packet(kOldId + " refs/tags/a peeled:" + kNewId + "\n") + "0000" + pack,
       "HEAD"},
      {git_packet(kOldId + " HEAD\0x\n"s) + git_packet(kNewId + " refs/heads/a\n") + "0000", ""},
      {kOldId + "\trefs/heads/a\n" + kNewId + "\trefs/heads/b\n", ""}};
  for (const auto& [bytes, default_branch] : cases) {
    git::Advertisement advertisement;
    Strings ids;
    for (const char byte : bytes) std::ranges::copy(advertisement.read({&byte, 1}), std::back_inserter(ids));
    CHECK(ids == Strings{kOldId, kNewId});
    CHECK(advertisement.default_branch() == default_branch);
  }
}

TEST_CASE("ssh is given only a plain server, one of git's two commands and a plain path") {
  const auto parses = [](const char* server, const char* port, const char* command) {
    return git::SshRequest::parse({server, port, command, ""}).has_value();
  };
  CHECK(parses("git@a.example", "2222", "git-receive-pack '~ann/my shop.git'"));
  for (const char* server : {"", "-oX=y", "-x@a", "a%h", "$(id)", "a b", "a@b@c"})
    CHECK(!parses(server, "", "git-upload-pack 'a'"));
  for (const char* port : {"0", "65536", "22 -x"}) CHECK(!parses("a", port, "git-upload-pack 'a'"));
  for (const char* command :
       {"id", "git-upload-pack '", "git-upload-pack ''", "git-upload-archive 'a'", "git-upload-pack '--help'",
        "git-upload-pack 'a' 'b'", "git-upload-pack 'a\nid'", "git-upload-pack 'a/../b'"}) {
    CHECK(!parses("a", "", command));
  }
  for (const char* address : {"git@A.example:o/r.git", "ssh://git@a.example:22/o/r", "https://a.example/o/r.git/"})
    CHECK(git::repository_key(address) == "a.example/o/r");
}

TEST_CASE("a push over HTTP in any spelling but git's is refused") {
  const auto step = [](const std::string& target, const net::Header& more) {
    const net::MessageHead head{.method = "POST",
                                .headers = {{"Content-Type", "application/x-git-receive-pack-request"}, more},
                                .has_body = true};
    return git::read_http_step(head, Url::parse("https://a.example/r" + target).value());
  };
  CHECK(step("/git-receive-pack", {"A", "b"}).value().value_or(git::HttpStep()).has_commands);
  CHECK(!step("/git-receive-pack", {"Content-Encoding", "gzip"}));
  for (const char* target : {"/git-receive-pack?a", "/git-receive-pack/", "/GIT-receive-pack", "?/git-receive-pack"})
    CHECK(!step(target, {"A", "b"}));
}

TEST_CASE("a request to GitHub that changes a reference is a push") {
  const auto effect = [](const char* method, const std::string& path, const char* body = "") {
    return git::effect_of(method, Url::parse("https://api.github.com" + path).value(), body);
  };
  CHECK(!effect("GET", "/repos/o/r/git/refs/heads/a").changes);
  CHECK(!effect("POST", "/graphql", R"({"query": "{a}", "variables": {"b": "mutation"}})").changes);
  CHECK(!effect("POST", "/repos/o/r/pulls").push);
  for (const char* path :
       {"/repos/o/r/git/refs/heads%2Fa", "/repositories/7/git/refs/heads/a", "/api/v3/repos/o/r/branches/a/rename"})
    CHECK(effect("POST", path).push.value_or(sandbox::GitOperation()).updates.at(0).name == "refs/heads/a");
  for (const char* body : {R"({"query": "mutation{x:\u0075pdateRef}"})", "[]", R"({"query": "{a}", "query": "b"})"})
    CHECK(effect("POST", "/graphql", body).push.has_value());
}

std::optional<git::GraphQl> graphql(const std::string& text, const char* variables = "{}") {
  return git::GraphQl::read(Json::object({{"query", text}, {"variables", Json::parse(variables).value()}}));
}

TEST_CASE("a GraphQL request is read with its variables and fragments, or not at all") {
  const git::GraphQl read =
      graphql(R"(mutation M($a: [T!]! = 1, $b: S = {c: ["d"]}) { ...F } fragment F on M { k: f(a: $a, b: $b, e: E) })",
              R"({"a": 2})")
          .value_or(git::GraphQl());
  REQUIRE(read.fields.size() == 1);
  CHECK((read.is_mutation && read.fields[0].key == "k" && read.fields[0].name == "f"));
  CHECK(read.fields[0].arguments.dump() == R"({"a":2,"b":{"c":["d"]},"e":"E"})");

  std::string doubling = "{ ...F0 } fragment F25 on T { a }";
  for (int i = 0; i < 25; ++i) doubling += fmt::format(" fragment F{} on T {{ ...F{} ...F{} }}", i, i + 1, i + 1);
  for (const std::string& text :
       {""s, "{ a } { b }"s, "{ a"s, "{ a # }\n }"s, R"({ a(b: """c""") })"s, R"({ a(b: "c) })"s, "{ a(b: 1, b: 2) }"s,
        "{ a(b: 1c: 2) }"s, "subscription { a }"s, "{ ...F }"s, "{ ...F } fragment F on T { ...F }"s,
        "{ a(b: " + std::string(5000, '[') + std::string(5000, ']') + ") }", doubling})
    CHECK(!graphql(text));
  CHECK(!graphql("{ a }", R"("{}")"));
}

TEST_CASE("a node belongs to a repository only if real fields lead to it from there") {
  const Endpoint server = Endpoint::parse("api.github.com:443").value();
  const auto repository_of_x = [&](const std::string& within, const std::string& answer, const Endpoint& asked) {
    git::GitHubNodes nodes;
    nodes.learn(server, graphql(R"({ r: repository(owner: "o", name: "n") )" + within + "}").value_or(git::GraphQl()),
                R"({"data": {"r": )" + answer + "}}");
    const git::GraphQl mutation = graphql(R"(mutation { m(input: {id: "x"}) })").value_or(git::GraphQl());
    return nodes.describe(asked, mutation).nodes["x"]["repository"].string();
  };
  const std::string answer = R"({"issue": {"id": "x"}})";
  CHECK(repository_of_x("{ issue { ... on Issue { id } } }", answer, server) == "o/n");
  CHECK(repository_of_x("{ issue { id } }", answer, Endpoint::parse("git.example:443").value()).empty());
  for (const char* within :
       {"{ issue { id: body } }", "{ issue: parent { id } }", "{ issue { id } issue: parent { id } }",
        "{ issue { ... on A { id } ... on B { id: body } } }"})
    CHECK(repository_of_x(within, answer, server).empty());
}

TEST_CASE("a request to GitHub contributes to the repository in its path, or that of all its nodes") {
  const auto contributed_to = [](const std::string& path, const std::string& more) {
    Json args = Json::parse("{" + more + R"(, "nodes": {"p": {"repository": "O/n"}}})").value();
    args.set("url", "https://api.github.com" + path).set("method", "POST").set("github", true).set("changes", true);
    rules::Part part;
    rules::describe_github_request({"agent", std::string(kConnectionTool), args, true}, part);
    CHECK(includes(part.acts, rules::Act::contribute) == !part.repositories.empty());
    return join(part.repositories, " ");
  };
  const auto review = [&](const std::string& input) {
    return contributed_to("/graphql", R"("mutations": [{"name": "addPullRequestReview", "input": {)" + input + "}}]");
  };
  CHECK(contributed_to("/repos/o/n/issues/7/labels", R"("input": ["bug"])") == "github.com/o/n");
  CHECK(contributed_to("/repos/o/n/issues/7/labels", R"("input": ["automerge"])").empty());
  CHECK(contributed_to("/repos/o/n/pulls/7/reviews", R"("input": null)").empty());
  CHECK(review(R"("pullRequestId": "p", "event": "COMMENT")") == "github.com/o/n");
  for (const char* input : {R"("pullRequestId": "p", "event": "APPROVE")", R"("pullRequestId": "p", "otherId": "q")",
                            R"("pullRequestId": "p", "labelIds": ["q"])", R"("body": "p")"})
    CHECK(review(input).empty());
}

TEST_CASE("only a commit or a tag is signed") {
  const std::string person = "Ann <ann@corp.example> 1 +0000\n";
  const std::string commit = "tree " + kOldId + "\nparent " + kNewId + "\nauthor " + person + "committer " + person;
  CHECK(git::kind_of_object(commit + "\nwhy\n").value() == "commit");
  CHECK(git::kind_of_object("object " + kOldId + "\ntype commit\ntag v1\ntagger " + person + "\n").value() == "tag");
  for (const std::string& other :
       {""s, commit, "pay\n" + commit + "\n", commit + "\n\0"s, "certificate version 0.1\n\n"s})
    CHECK(!git::kind_of_object(other));
}

}  // namespace
}  // namespace interlock::test
