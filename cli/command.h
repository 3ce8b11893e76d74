// How a command describes itself, reads what was typed, and prints its result. programs/interlock-cli lists them all.
#pragma once

#include <map>

#include "adapters/operator/daemon.h"
#include "cli/print.h"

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

using Parameters = std::vector<Parameter>;

inline Parameters with(Parameters parameters, const Parameters& more) {
  parameters.insert(parameters.end(), more.begin(), more.end());
  return parameters;
}

// What was typed.
class Invocation {
 public:
  using Names = std::initializer_list<std::string>;

  Home home;
  bool json = false;
  std::map<std::string, Strings> given;
  std::string command;

  bool has(const std::string& name) const { return given.contains(name); }
  std::string text(const std::string& name, const std::string& fallback = "") const;
  Strings texts(const std::string& name) const { return has(name) ? given.at(name) : Strings(); }
  Result<int64_t> number(const std::string& name, int64_t fallback, int64_t max = INT32_MAX) const;

  // Each adds those of these options that were given to `params`, named without their dashes.
  Json params(Names options, Json params = Json::object()) const;
  Json flags(Names options, Json params) const;
  Result<Json> numbers(Names options, int64_t max, Json params) const;

  // An unset shell variable must not quietly choose a default, such as the current folder or every agent.
  Result<void> refuse_empty(const std::string& name, std::string_view needed) const;
  Result<void> refuse_both(const std::string& one, const std::string& other) const;

  bool has_daemon() const { return adapters::has_daemon(home); }
  Result<Json> ask(std::string_view method, Json params = Json::object()) const;
};

struct Command {
  // An `invalid` error is bad usage; any other is something that could not be done.
  using Run = Result<int> (*)(const Invocation&);

  // Without an example, its name is one.
  Command(std::string its_name, std::string its_help, Run its_run, std::string its_example = "",
          Parameters its_parameters = {});

  std::string name;  // "run", or "audit verify"
  std::string help;
  Run run;
  std::string example;
  Parameters parameters;
};

using Commands = std::vector<Command>;

// With --json, each of these prints the result itself. They return `kDone`.

template <typename... Args>
int print_result(const Invocation& given, const Json& result, fmt::format_string<Args...> line, Args&&... args) {
  given.json ? print_json(result) : print_line(fmt::format(line, std::forward<Args>(args)...));
  return kDone;
}

// A table with a row for each item.
int print_list(const Invocation& given, const Json& list, std::string_view when_empty, const Strings& headings,
               const std::function<Strings(const Json&)>& row_of);
// The same, with a column for each of these members.
int print_members(const Invocation& given, const Json& list, const Strings& keys, std::string_view when_empty);

}  // namespace interlock::cli
