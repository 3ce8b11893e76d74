#include "approvals/stops/stops.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto/crypto.h"
#include "base/os/files.h"

namespace interlock::approvals {
namespace {

constexpr std::string_view kMarkPrefix = "v1-";

std::string marks_folder(const std::string& home) { return home + "/stopped"; }

std::string agent_of_mark(std::string_view name) {
  const auto agent = name.starts_with(kMarkPrefix) ? from_hex(name.substr(kMarkPrefix.size())) : std::nullopt;
  return agent.value_or(std::string(Stops::kAll));
}

Result<void> sync_marks(const std::string& home) {
  const Fd folder(::open(marks_folder(home).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::fsync(folder.get()) != 0) return system_failure("sync", marks_folder(home));
  return {};
}

}  // namespace

Stops Stops::load(const std::string& home) {
  // Made ahead of need, since a folder does take a block.
  std::ignore = make_folders(marks_folder(home));
  Stops stops;
  for (const std::string& name : list_folder(marks_folder(home), SIZE_MAX)) {
    struct stat status{};
    ::lstat(fmt::format("{}/{}", marks_folder(home), name).c_str(), &status);
    stops.agents[agent_of_mark(name)] = {status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec / 1'000'000};
  }
  return stops;
}

Result<void> Stops::mark(const std::string& home, const std::string& agent) {
  if (agent.size() > kMaxAgentBytes) return invalid("no agent has so long a name");
  TRY(make_folders(marks_folder(home)));
  const std::string path = fmt::format("{}/{}{}", marks_folder(home), kMarkPrefix, to_hex(agent));
  if (!Fd(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600))) return system_failure("make", path);
  return sync_marks(home);
}

Result<void> Stops::unmark_others(const std::string& home) const {
  for (const std::string& name : list_folder(marks_folder(home), SIZE_MAX)) {
    const std::string path = fmt::format("{}/{}", marks_folder(home), name);
    if (!agents.contains(agent_of_mark(name)) && ::remove(path.c_str()) != 0) return system_failure("remove", path);
  }
  return sync_marks(home);
}

Json Stops::json() const {
  return json_array(agents, [](const auto& entry) {
    return Json::object({{"agent", entry.first}, {"since", format_time(entry.second.since)}, {"by", entry.second.by}});
  });
}

}  // namespace interlock::approvals
