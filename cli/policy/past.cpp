#include "cli/policy/past.h"

#include <span>

#include "rules/gather/content.h"

namespace interlock::cli {

Result<Past> Past::open(const Invocation& given, const std::string& policy_file) {
  const Strings sought = given.has("PATH") ? given.texts("PATH") : transcripts::usual_folders();
  Strings paths = sought;
  if (!given.has("PATH")) std::erase_if(paths, [](const std::string& path) { return !exists(path); });
  Past past;
  TRY_SET(past.history, transcripts::History::find(paths));
  if (past.history.files().empty()) {
    const std::string why = past.history.each_step({}).first;
    return invalid("found no transcript of Claude Code or Codex in {}{}; name a .jsonl file of theirs, or its folder",
                   join(sought, ", "), why.empty() ? "" : " (" + why + ")");
  }
  TRY_SET(past.workplaces, preview::Workplaces::of(past.history, own_places(given, policy_file)));
  return past;
}

Json Past::stand_ins() const {
  // A remote's address may have a token in it.
  const rules::Scanner scanner(SecretKey::random(), {});
  return scanner.masked(json_array(workplaces->stand_ins(), [](const auto& one) {
    const auto& [url, origin] = one.second.remote;
    return Json::object({{"folder", one.first}, {"remote", url}, {"remote_is", codec::name_of(origin)}});
  }));
}

Strings Past::remarks(const transcripts::Gaps& gaps) const {
  constexpr size_t kMaxShown = 5;
  Strings remarks;
  const Json all = stand_ins();
  for (const Json& one : std::span(all.items()).first(std::min(all.items().size(), kMaxShown))) {
    const std::string remote = one["remote_is"] == Json("invented")
                                   ? "an invented remote, since its transcripts name none"
                               : one["remote_is"] == Json("named")
                                   ? fmt::format("the remote {}, which its transcripts name most", one["remote"])
                                   : fmt::format("its recorded remote {}", one["remote"]);
    remarks.push_back(fmt::format("{} is gone. A temporary checkout stood in for it, with {}.", one["folder"], remote));
  }
  if (all.items().size() > kMaxShown)
    remarks.push_back(fmt::format("So for {} more folders.", all.items().size() - kMaxShown));
  if (!gaps.first.empty()) {
    remarks.push_back(fmt::format("Left out as unreadable: {} of the lines and {} of the files. The first: {}",
                                  gaps.lines, gaps.files, gaps.first));
  }
  return remarks;
}

}  // namespace interlock::cli
