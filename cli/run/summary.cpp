#include "cli/run/summary.h"

namespace interlock::cli {
namespace {

constexpr size_t kMostNamed = 5;
constexpr size_t kMostNameBytes = 80;

std::string subject_of(const Json& hold) {
  if (const Json* call = hold.find("call")) return fmt::format("`{}`", *call);
  return fmt::format("a connection to {}", hold["destination"]);
}

// `names` are some or all of `count`.
std::string some_of(Strings names, size_t count = 0) {
  count = std::max(count, names.size());
  names.resize(std::min(names.size(), kMostNamed));
  return join(names, ", ") + (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

Strings shortened(const Json& list) {
  Strings names = list.strings();
  for (std::string& name : names) name = shorten(name, kMostNameBytes);
  return names;
}

Strings change_lines(const Json& changed, const std::string& session) {
  const int64_t files = changed["files"].integer();
  Strings lines;
  if (changed.is_null()) lines.emplace_back("changed no file of the workspace");
  if (files > 0) {
    lines.push_back(fmt::format("changed {} {}: {}", files, files == 1 ? "file" : "files",
                                some_of(shortened(changed["paths"]), files)));
  }
  if (const Json* problem = changed.find("problem"))
    lines.push_back(fmt::format("not all changes were kept: {}", *problem));
  if (const Strings left_out = shortened(changed["left_out"]); !left_out.empty())
    lines.push_back("changed, and not kept for undo: " + some_of(left_out));
  if (files == 0) return lines;
  const std::string named = "--session " + shell_quote(session);
  lines.push_back("to see the changes: interlock changes --diff " + named);
  if (changed["undoable"].boolean()) lines.push_back("to take them back: interlock undo " + named);
  return lines;
}

}  // namespace

std::string hold_notice(const Json& hold) {
  if (hold["verdict"] != Json("ask")) return fmt::format("{} is denied: {}", subject_of(hold), hold["reason"]);
  return fmt::format("{} is held: {}; to allow it: interlock approvals approve {}", subject_of(hold), hold["reason"],
                     hold["approval"]);
}

Strings exit_summary(const Json& result, const std::string& session) {
  const Strings reached = result["reached"].strings();
  Strings lines = {"reached: " + (reached.empty() ? "no host" : some_of(reached))};
  constexpr std::pair<std::string_view, std::string_view> kFates[] = {
      {"allow", "held, and approved: "}, {"ask", "held, and not let through: "}, {"deny", "denied: "}};
  for (const auto& [verdict, heading] : kFates) {
    Strings calls;
    for (const Json& hold : result["held"].items()) {
      const std::string request = verdict == "ask" ? fmt::format(" ({})", hold["approval"]) : "";
      if (hold["verdict"] == Json(verdict)) add_once(calls, subject_of(hold) + request);
    }
    if (!calls.empty()) lines.push_back(std::string(heading) + some_of(calls));
  }
  for (std::string& line : change_lines(result["changed"], session)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace interlock::cli
