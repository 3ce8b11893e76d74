#include "rules/foreign_code.h"

#include <set>
#include <utility>

namespace interlock::rules {
namespace {

// Above that of an installed package, whose programs are run all day.
constexpr int kFromTheWeb = 80;

bool brings_foreign_text(const Part& part) {
  // These keep a copy in step, and print nothing of it.
  const bool fetches = includes(part.acts, Act::connect) && part.program != "git" && part.program != "rsync" &&
                       !std::ranges::all_of(part.destinations, &Destination::is_loopback);
  return fetches || includes(part.acts, Act::decode) || includes(part.acts, Act::inbox);
}

}  // namespace

void note_foreign_code(std::vector<Part>& parts) {
  bool is_brought = false;
  std::set<std::string> foreign_files;
  for (Part& part : parts) {
    is_brought = is_brought || brings_foreign_text(part);
    bool runs_it = std::exchange(part.runs_unseen_text, false) && is_brought;
    bool copies_it = false;
    for (const FileUse& use : part.files) {
      if (!use.is_read() || !foreign_files.contains(use.path)) continue;
      (use.action == FileUse::Action::run ? runs_it : copies_it) = true;
    }
    if (runs_it) add_once(part.acts, Act::foreign);
    if (!copies_it && !brings_foreign_text(part) && !(is_brought && part.program == "tee")) continue;
    for (const FileUse& use : part.files) {
      if (use.action == FileUse::Action::write) foreign_files.insert(use.path);
    }
  }
}

void note_running_of_downloads(Part& part) {
  const auto runs_download = [](const FileUse& use) {
    return use.action == FileUse::Action::run && use.untrusted >= kFromTheWeb;
  };
  if (std::ranges::any_of(part.files, runs_download)) add_once(part.acts, Act::foreign);
}

}  // namespace interlock::rules
