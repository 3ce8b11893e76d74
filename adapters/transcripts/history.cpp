#include "adapters/transcripts/history.h"

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/os/user.h"
#include "base/text/path.h"

namespace interlock::transcripts {
namespace {

constexpr size_t kMaxTranscripts = 200'000;
constexpr int kMaxFolderDepth = 16;

// Tells which session a step belongs to, and whether it has been seen before.
class Lineage {
 public:
  // False if the session has this step already.
  bool place(Step& step, size_t file) {
    std::string& session = step.event.session;
    if (!step.parent.empty()) parents_.emplace(session, top_of(parents_, step.parent));
    session = top_of(parents_, session);
    if (!step.forked_from.empty()) {
      step.forked_from = top_of(parents_, step.forked_from);
      origins_.emplace(session, top_of(origins_, step.forked_from));
    }
    const bool is_result = step.event.kind == hooks::Event::Kind::after;
    const std::string& id = step.event.call_id.empty() ? step.event.user_prompt : step.event.call_id;
    // Some models give every call the same id, so without a uuid only another file's can be the same call.
    const std::string key = step.uuid.empty() ? fmt::format("{} {} {} {}", top_of(origins_, session), is_result, id,
                                                            step.event.input.dump())
                                              : step.uuid + step.event.call_id;
    const std::hash<std::string> hash;
    const auto [first, is_new] = seen_.try_emplace(hash(key), Sighting{file, hash(session)});
    step.is_repeat = !is_new && (!step.uuid.empty() || first->second.file != file);
    return !step.is_repeat || is_result || first->second.session != hash(session);
  }

 private:
  using Links = std::map<std::string, std::string>;
  struct Sighting {
    size_t file = 0;
    size_t session = 0;
  };

  static std::string top_of(const Links& links, const std::string& session) {
    const auto link = links.find(session);
    return link == links.end() ? session : link->second;
  }

  Links parents_;
  Links origins_;
  std::unordered_map<size_t, Sighting> seen_;
};

}  // namespace

Strings usual_folders() {
  const auto folder = [](const char* variable, std::string_view usual) {
    const std::string given = environment_variable(variable);
    return given.empty() ? join_path(User::of(::geteuid()).home, usual) : given;
  };
  const std::string codex = folder("CODEX_HOME", ".codex");
  return {folder("CLAUDE_CONFIG_DIR", ".claude") + "/projects", codex + "/sessions", codex + "/archived_sessions"};
}

Result<void> History::add_folder(const std::string& folder, int depth, Strings& paths) {
  if (depth > kMaxFolderDepth || ::access(folder.c_str(), R_OK | X_OK) != 0) {
    gaps_.note(gaps_.files, fmt::format("{} is closed to this user, or lies too deep", folder));
    return {};
  }
  for (const std::string& name : list_folder(folder, SIZE_MAX)) {
    const std::string path = join_path(folder, name);
    struct stat status{};
    // A link to a folder could lead round in a circle.
    if (::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) TRY(add_folder(path, depth + 1, paths));
    if (name.ends_with(".jsonl") && !is_folder(path)) paths.push_back(resolve_path(path));
    if (name.ends_with(".jsonl.zst")) gaps_.note(gaps_.files, fmt::format("{} is compressed; unpack a copy", path));
    if (paths.size() > kMaxTranscripts) return invalid("there are over {} transcripts; name fewer", kMaxTranscripts);
  }
  return {};
}

Result<History> History::find(const Strings& paths) {
  History history;
  Strings found;
  for (const std::string& path : paths) {
    if (!exists(path)) return invalid("there is no file or folder \"{}\"", path);
    if (is_folder(path)) {
      TRY(history.add_folder(path, 0, found));
    } else {
      found.push_back(resolve_path(path));
    }
  }
  for (const std::string& path : std::set(found.begin(), found.end())) {
    Transcript transcript(path);
    Gaps gaps = history.gaps_;
    std::optional<Step> first = transcript.next(gaps);
    while (first && first->event.cwd.empty()) first = transcript.next(gaps);
    if (first) {
      history.files_.push_back({path, first->time, normal_path(first->event.cwd)});
    } else {
      history.gaps_ = std::move(gaps);
    }
  }
  return history;
}

Gaps History::each_step(const std::function<void(const Step&)>& take) const {
  struct Reading {
    Transcript transcript;
    std::optional<Step> step;
  };
  // By the time of its next step. A file is opened only once its time has come.
  std::map<std::pair<Millis, size_t>, std::unique_ptr<Reading>> waiting;
  for (size_t file = 0; file < files_.size(); ++file) waiting[{files_[file].start, file}] = nullptr;
  Gaps gaps = gaps_;
  Lineage lineage;
  while (!waiting.empty()) {
    auto earliest = waiting.extract(waiting.begin());
    const size_t file = earliest.key().second;
    std::unique_ptr<Reading>& reading = earliest.mapped();
    if (!reading) reading = std::make_unique<Reading>(Reading{Transcript(files_[file].path)});
    if (reading->step && lineage.place(*reading->step, file)) take(*reading->step);
    reading->step = reading->transcript.next(gaps);
    if (!reading->step) continue;
    earliest.key().first = reading->step->time;
    waiting.insert(std::move(earliest));
  }
  return gaps;
}

}  // namespace interlock::transcripts
