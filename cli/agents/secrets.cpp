// Credentials that the proxy holds for an agent.

#include <unistd.h>

#include "base/os/files.h"
#include "base/text/decode.h"
#include "cli/agents/commands.h"
#include "cli/terminal.h"

namespace interlock::cli {
namespace {

constexpr size_t kMaxSecretInput = 256 << 10;
// A terminal drops whatever is typed past this.
constexpr size_t kFullTerminalLine = 4095;

// NAME takes any number of words, so that a value typed after it is not quoted back in a usage error.
Result<Json> secret_params(const Invocation& given) {
  const Strings names = given.texts("NAME");
  if (names.size() != 1 || contains(names[0], '=')) {
    return invalid(
        "give one name, such as GITHUB_TOKEN. A value is never taken from the command line, which others can "
        "see: `secrets set` asks for it, or reads it from its input");
  }
  return given.numbers({"--user"}, UINT32_MAX - 1, given.params({"--agent"}).set("name", names[0]));
}

Result<std::string> read_secret_value() {
  const bool is_typed = ::isatty(STDIN_FILENO) != 0;
  TRY_SET(const std::string bytes,
          is_typed ? ask_unseen("Value (not shown): ") : read_all(STDIN_FILENO, kMaxSecretInput, "the value"));
  if (is_typed && bytes.size() >= kFullTerminalLine)
    return invalid("that is more than a terminal takes in one line; pipe the value in");
  TRY_SET(const std::string text, decode_text(bytes, "stdin"));
  if (trim(text).empty()) return invalid("no value was given; type it when asked, or pipe it in");
  return std::string(trim(text));
}

Result<int> set_secret(const Invocation& given) {
  TRY_SET(Json params, secret_params(given));
  if (!given.has("--to")) return invalid("name the one host that it may go to, as in --to api.example");
  params.set("to", given.text("--to")).set("headers", given.texts("--header"));
  params.set("read_only", given.has("--read-only"));
  if (given.has("--ca")) {
    TRY_SET(const std::string text, read_text_file(given.text("--ca"), kMaxSecretInput));
    params.set("ca", text);
  }
  TRY(given.ask("whoami"));  // before anyone has typed a value in vain
  TRY_SET(const std::string value, read_secret_value());
  TRY_SET(const Json done, given.ask("secrets.set", params.set("value", value)));
  return print_result(given, done,
                      "{} {} for the agent {} (record {}). Its commands see a placeholder, which works at {} alone{}.",
                      done["state"] == Json("replaced") ? "Replaced" : "Set", done["secret"], done["agent"],
                      done["record"], done["to"], done["read_only"].boolean() ? ", for reading" : "");
}

Result<int> list_secrets(const Invocation& given) {
  TRY_SET(const Json all, given.ask("secrets.list"));
  Json::Array list = all.items();
  const std::string agent = lower(trim(given.text("--agent")));
  if (given.has("--agent") && agent != "default") TRY(given.ask("agents.show", Json().set("name", agent)));
  std::erase_if(list, [&](const Json& one) { return given.has("--agent") && one["agent"] != Json(agent); });
  const Strings headings = {"secret", "agent", "user", "to", "set", "terms"};
  return print_list(given, list, "No secret is set.", headings, [](const Json& one) -> Strings {
    Strings terms = one["headers"].strings();
    if (one["read_only"].boolean()) terms.emplace_back("read-only");
    if (one["ca"].boolean()) terms.emplace_back("private authority");
    if (!one["usable"].boolean()) terms.emplace_back("LOST: set it again");
    return {one["secret"].string(), one["agent"].string(), one["user"].dump(),
            one["to"].string(),     one["time"].string(),  join(terms, ", ")};
  });
}

Result<int> remove_secret(const Invocation& given) {
  TRY_SET(const Json params, secret_params(given));
  TRY_SET(const Json done, given.ask("secrets.remove", params));
  return print_result(given, done, "Removed {} and destroyed its key (record {}). Its issuer still accepts the value.",
                      done["secret"], done["record"]);
}

}  // namespace

Commands secret_commands() {
  const Parameter name = operand("NAME", "The one variable that holds its placeholder", Parameter::Kind::operands);
  const Parameter agent = option("--agent", "NAME", "Whose it is (default)");
  const Parameter user = option("--user", "UID", "Whose `default` agent (the daemon's own user's)");
  return {
      Command("secrets set",
              "Give an agent a credential that it can use and never see. The value is asked for, or read from stdin",
              set_secret, "secrets set GITHUB_TOKEN --to api.github.com --read-only",
              {name,
               option("--to", "HOST[:PORT]", "The one HTTPS destination that it is sent to"),
               agent,
               user,
               flag("--read-only", "Allow only GET, HEAD, OPTIONS and git's fetch"),
               {Parameter::Kind::repeated_option, "--header", "NAME",
                "A header that it goes in, instead of the usual ones"},
               option("--ca", "FILE", "The private authority that signs for the server, in PEM")}),
      Command("secrets list", "List the secrets, without their values", list_secrets, "secrets list",
              {option("--agent", "NAME", "Only this agent's")}),
      Command("secrets remove", "Destroy a secret, and cut the connections that use it", remove_secret,
              "secrets remove GITHUB_TOKEN", {name, agent, user})};
}

}  // namespace interlock::cli
