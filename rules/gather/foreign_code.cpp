#include "rules/gather/foreign_code.h"

#include "base/os/files.h"
#include "base/text/path.h"

namespace interlock::rules {
namespace {

// Above that of an installed package, whose programs are run all day.
constexpr int kFromTheWeb = 80;
// Past this many, every new file counts.
constexpr size_t kMaxForeignFiles = 256;

bool brings_foreign_text(const Part& part) {
  // These keep a copy in step, and print nothing of it.
  const bool fetches = includes(part.acts, Act::connect) && part.program != "git" && part.program != "rsync" &&
                       !std::ranges::all_of(part.destinations, &Destination::is_loopback);
  return fetches || includes(part.acts, Act::decode) || includes(part.acts, Act::inbox);
}

// `deno run URL`, `uv run URL`.
bool runs_url(const Part& part) {
  const auto is_run = [](const Part::Word& word, const Part::Word& next) {
    return word.text == "run" && next.text.starts_with("http") && contains(next.text, "://");
  };
  return contains(part.program, "://") ||
         (includes(part.acts, Act::script) && std::ranges::adjacent_find(part.words, is_run) != part.words.end());
}

}  // namespace

void note_foreign_code(std::vector<Part>& parts) {
  bool is_brought = false;
  std::vector<FileUse> foreign;  // what the line has written of such text
  const auto is_foreign = [&](const FileUse& use) {
    // Of a folder that an archive is unpacked into, only what is not there yet.
    return std::ranges::any_of(foreign, [&](const FileUse& written) {
      return use.path == written.path || (is_within(use.path, written.path) && !exists(use.path));
    });
  };
  for (Part& part : parts) {
    is_brought = is_brought || brings_foreign_text(part);
    bool runs_it = (std::exchange(part.runs_unseen_text, false) && is_brought) || runs_url(part);
    bool writes_it = brings_foreign_text(part) || (is_brought && !part.literal);
    for (const FileUse& use : part.files) {
      if (use.is_read() && is_foreign(use)) (use.action == FileUse::Action::run ? runs_it : writes_it) = true;
    }
    if (runs_it) add_once(part.acts, Act::foreign);
    // Installed packages are run all day.
    if (!writes_it || includes(part.acts, Act::install)) continue;
    for (const FileUse& use : part.files) {
      if (use.action != FileUse::Action::write) continue;
      if (foreign.size() == kMaxForeignFiles) foreign = {{.path = "/"}};
      foreign.push_back(use);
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
