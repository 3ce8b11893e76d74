// How subcommands describe themselves. CLI11 does the parsing, inside main.cpp alone.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/result.h"
#include "base/text/text.h"
#include "model/home.h"

namespace interlock::cli {

enum Exit { kDone = 0, kNotRight = 1, kBadUsage = 2, kCouldNot = 3 };

struct Parameter {
  enum class Kind { flag, option, repeated_option, operand, optional_operand, operands, rest };
  Kind kind = Kind::flag;
  std::string name;   // "--session", or an operand's "ID"
  std::string value;  // what an option's value is called
  std::string help;
};

inline Parameter flag(std::string name, std::string help) {
  return {Parameter::Kind::flag, std::move(name), "", std::move(help)};
}
inline Parameter option(std::string name, std::string value, std::string help) {
  return {Parameter::Kind::option, std::move(name), std::move(value), std::move(help)};
}
inline Parameter operand(std::string name, std::string help, Parameter::Kind kind = Parameter::Kind::operand) {
  return {kind, std::move(name), "", std::move(help)};
}

inline std::vector<Parameter> with(std::vector<Parameter> parameters, const std::vector<Parameter>& more) {
  parameters.insert(parameters.end(), more.begin(), more.end());
  return parameters;
}

// What was typed.
class Invocation {
 public:
  Home home;
  bool json = false;
  std::map<std::string, Strings> given;

  bool has(const std::string& name) const { return given.contains(name); }
  std::string text(const std::string& name) const { return has(name) ? given.at(name).back() : ""; }
  Strings texts(const std::string& name) const { return has(name) ? given.at(name) : Strings(); }
  Result<int64_t> number(const std::string& name, int64_t fallback, int64_t max = INT32_MAX) const;
  // Copies each of these options that was given into `params`, named without its dashes.
  Json params(std::initializer_list<const char*> options, Json params = Json::object()) const;
};

struct Command {
  std::string name;  // "run", or "audit verify"
  std::string help;
  std::string example;
  std::vector<Parameter> parameters;
  // An `invalid` error is bad usage; any other is something that could not be done.
  Result<int> (*run)(const Invocation&) = nullptr;
};

using Commands = std::vector<Command>;

Commands serve_commands();
Commands console_commands();
Commands run_commands();
Commands hook_commands();
Commands mcp_commands();
Commands approval_commands();
Commands approver_commands();
Commands agent_commands();
Commands session_commands();
Commands policy_commands();
Commands replay_commands();
Commands audit_commands();
Commands witness_commands();
Commands backup_commands();
Commands query_commands();
Commands export_commands();
Commands record_commands();
Commands image_commands();
Commands secret_commands();
Commands storage_commands();
Commands key_commands();
Commands monitor_commands();
Commands notify_commands();
Commands fleet_commands();
Commands demo_commands();

bool has_daemon(const Home& home);
// One call on the operator's socket.
Result<Json> ask_daemon(const Home& home, std::string_view method, Json params = Json::object());

}  // namespace interlock::cli
