#include "cli/command.h"

namespace interlock::cli {
namespace {

std::string key_of_option(const std::string& name) {
  std::string key = name.substr(2);
  std::ranges::replace(key, '-', '_');
  return key;
}

}  // namespace

std::string Invocation::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? given.at(name).back() : fallback;
}

Result<int64_t> Invocation::number(const std::string& name, int64_t fallback, int64_t max) const {
  if (!has(name)) return fallback;
  const std::optional<uint64_t> value = parse_count(trim(text(name)));
  if (!value || *value > static_cast<uint64_t>(max)) return invalid("{} takes a whole number from 0 to {}", name, max);
  return static_cast<int64_t>(*value);
}

Json Invocation::params(Names options, Json params) const {
  for (const std::string& name : options) {
    if (has(name)) params.set(key_of_option(name), text(name));
  }
  return params;
}

Json Invocation::flags(Names options, Json params) const {
  for (const std::string& name : options) {
    if (has(name)) params.set(key_of_option(name), true);
  }
  return params;
}

Result<Json> Invocation::numbers(Names options, int64_t max, Json params) const {
  for (const std::string& name : options) {
    TRY_SET(const int64_t value, number(name, 0, max));
    if (has(name)) params.set(key_of_option(name), value);
  }
  return params;
}

Result<void> Invocation::refuse_empty(const std::string& name, std::string_view needed) const {
  if (includes(texts(name), std::string())) return invalid("{} needs {}, and was given nothing", name, needed);
  return {};
}

Result<void> Invocation::refuse_both(const std::string& one, const std::string& other) const {
  if (has(one) && has(other)) return invalid("give {} or {}, not both", one, other);
  return {};
}

Result<Json> Invocation::ask(std::string_view method, Json params) const {
  return adapters::ask_daemon(home, method, std::move(params));
}

Command::Command(std::string its_name, std::string its_help, Run its_run, std::string its_example,
                 Parameters its_parameters)
    : name(std::move(its_name)),
      help(std::move(its_help)),
      run(its_run),
      example(its_example.empty() ? name : std::move(its_example)),
      parameters(std::move(its_parameters)) {}

int print_list(const Invocation& given, const Json& list, std::string_view when_empty, const Strings& headings,
               const std::function<Strings(const Json&)>& row_of) {
  if (given.json || list.items().empty()) return print_result(given, list, "{}", when_empty);
  std::vector<Strings> rows = {headings};
  for (const Json& item : list.items()) rows.push_back(row_of(item));
  print_table(rows);
  return kDone;
}

int print_members(const Invocation& given, const Json& list, const Strings& keys, std::string_view when_empty) {
  return print_list(given, list, when_empty, keys, [&](const Json& item) {
    Strings row;
    for (const std::string& key : keys) row.push_back(text_of(item[key]));
    return row;
  });
}

}  // namespace interlock::cli
