// Bytes on the agent socket: the real server's lines and JSON, then a call's arguments under every pack's rules.
#include <sys/socket.h>

#include <array>

#include "base/json/fields.h"
#include "base/json/json_line.h"
#include "net/rpc/rpc_server.h"
#include "rules/embedded.h"
#include "rules/load/load.h"
#include "tests/fuzz/targets.h"
#include "tests/support/scratch.h"

namespace interlock::fuzz {
namespace {

std::shared_ptr<const rules::Policy> policy_of_every_pack() {
  Json packs;
  for (const rules::EmbeddedFile& pack : rules::pack_files()) packs.push(pack.name);
  return must(rules::load_policy("extends = " + packs.dump(), "p.toml"), "the packs load together");
}

// As the daemon's own method, without the log.
Result<Json> check_unrecorded(const Json& params) {
  using enum Fields::Need;
  static const auto policy = policy_of_every_pack();
  Fields fields(params);
  const std::string names = fields.name("session", required) + fields.name("call_id", optional);
  const std::string cwd = fields.path("cwd");
  const ToolCall call{"default", fields.name("tool", required), fields.object("args", required)};
  TRY(fields.finish());
  require(printable(names + call.tool) == names + call.tool, "a name is printable");
  require(cwd.empty() || (cwd[0] == '/' && !contains(cwd, '\0')), "a folder is an absolute path");
  TRY_SET(const rules::Decision decision, judge(*policy, call));
  return Json::object({{"reason", decision.reason}});
}

struct Served {
  test::Scratch folder;
  net::Loop loop;
  std::unique_ptr<net::RpcServer> server;

  Served() {
    // The server would answer an exception with an error, and so hide it.
    const net::Method check = [](const Json& params, const auto& /*peer*/, const Reply<Json>& reply) {
      try {
        reply(check_unrecorded(params));
      } catch (const std::exception& error) {
        require(false, fmt::format("judging throws nothing\n{}", error.what()));
      }
    };
    server = must(net::RpcServer::open(loop, folder.path("socket"), {{"check", check}}, {}), "the server starts");
  }

  // All that is answered until the server hangs up.
  std::string exchange(std::string_view input) {
    const Fd socket = must(net::connect_unix(folder.path("socket")), "the server accepts");
    must(write_all(socket.get(), input.substr(0, input.size() / 2)), "the server reads");
    settle(loop);
    must(write_all(socket.get(), input.substr(input.size() / 2)), "the server reads on");
    ::shutdown(socket.get(), SHUT_WR);
    std::string answers;
    std::array<char, 4096> buffer{};
    for (ssize_t size = -1; size != 0;) {
      if (size < 0) settle(loop);
      size = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (size > 0) answers.append(buffer.data(), size);
    }
    return answers;
  }
};

void check_json(const Json& value) {
  require(must(Json::parse(value.dump()), "written JSON parses") == value, "JSON is read back as it was written");
  const std::string line = json_line(value);
  require(must(Json::parse(line), "a line of JSON parses") == value, "a line of JSON means the same");
  require(printable(line) == line, "a line of JSON is printable");
}

}  // namespace

void requests(std::string_view input) {
  static Served served;
  const std::string received = served.exchange(input);
  const std::vector<std::string_view> answers = split(received, '\n');
  size_t next = 0;
  for (const std::string_view line : split(input, '\n')) {
    if (trim(line).empty()) continue;
    require(next + 1 < answers.size(), "every request is answered");
    const Json answer = must(Json::parse(answers[next++]), "an answer is JSON");
    require(answer["result"].is_null() != answer["error"].is_null(), "an answer has a result or an error");
    const Result<Json> request = Json::parse(line);
    if (request) check_json(*request);
    if (answer["error"].is_null())
      require(request && (*request)["id"] == answer["id"], "a result has its request's id");
  }
  require(next + 1 == answers.size(), "no request is answered twice");
}

}  // namespace interlock::fuzz
