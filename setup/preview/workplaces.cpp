#include "setup/preview/workplaces.h"

#include <climits>
#include <set>

#include "adapters/hooks/arguments.h"
#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/git/git_files.h"

namespace interlock::preview {
namespace {

// Of one stand-in. More only make it slower to build.
constexpr size_t kMaxStandInEntries = 20'000;

bool is_whole_home(const std::string& folder, const std::string& home) {
  return is_within(home, folder) || folder == "/root" || is_one_of(parent_path(folder), "/home /Users");
}

// The folders and files that transcripts show a checkout to have had. A `cd` or a search is judged by what is there.
class Furniture {
 public:
  explicit Furniture(std::string top) : top_(std::move(top)) {}

  void take(const hooks::Event& event) {
    if (event.kind != hooks::Event::Kind::before) return;
    add(event.cwd, folders_);
    add(hooks::shell_folder(event).value_or(event.cwd), folders_);
    if (is_one_of(event.tool, "Read Edit MultiEdit"))
      add(join_path(event.cwd, event.input["file_path"].string()), files_);
  }

  // As far as it can: one session's file may be another's folder.
  void put_into(const std::string& checkout) const {
    for (const std::string& folder : folders_) std::ignore = make_folders(checkout + folder);
    for (const std::string& file : files_) std::ignore = make_folders(parent_path(checkout + file));
    for (const std::string& file : files_) std::ignore = write_file(checkout + file, "");
  }

 private:
  void add(const std::string& named, std::set<std::string>& paths) const {
    const std::string path = normal_path(named);
    const bool is_fit = is_within(path, top_) && !contains(path + "/", "/.git/") && !contains(path, '\0');
    if (is_fit && path.size() < PATH_MAX && paths.size() < kMaxStandInEntries) paths.insert(path.substr(top_.size()));
  }

  std::string top_;
  std::set<std::string> folders_;
  std::set<std::string> files_;
};

Result<void> make_checkout(const std::string& folder, const std::string& remote) {
  const std::string git = folder + "/.git";
  TRY(make_folders(git + "/refs/remotes/origin"));
  TRY(write_file(git + "/HEAD", "ref: refs/heads/topic\n"));
  // With no origin/HEAD, every usual name counts as the default branch.
  return write_file(git + "/config", fmt::format("[remote \"origin\"]\n\turl = {}\n", printable(remote)));
}

}  // namespace

Result<std::unique_ptr<Workplaces>> Workplaces::of(const transcripts::History& history, rules::Places own) {
  auto all = std::make_unique<Workplaces>(std::move(own));
  std::map<std::string, Strings> gone;
  for (const transcripts::History::File& file : history.files()) {
    if (!is_folder(file.folder) && !is_whole_home(file.folder, all->own_.home)) gone[file.folder].push_back(file.path);
  }
  // A session may begin in a part of a checkout. But a folder with fewer sessions than one inside it holds projects.
  for (auto inner = gone.begin(); inner != gone.end();) {
    const auto outer = std::find_if(gone.begin(), inner, [&](const auto& one) {
      return is_within(inner->first, one.first) && one.second.size() >= inner->second.size();
    });
    if (outer != inner) rules::append(outer->second, inner->second);
    inner = outer != inner ? gone.erase(inner) : std::next(inner);
  }
  for (const auto& [folder, files] : gone) TRY(all->stand_in_for(folder, files));
  return all;
}

Workplaces::~Workplaces() {
  if (!scratch_.empty()) remove_tree(scratch_);
}

Result<void> Workplaces::stand_in_for(const std::string& folder, const Strings& files) {
  NamedRepositories named;
  Furniture furniture(folder);
  for (const std::string& file : files) {
    transcripts::Transcript transcript(file);
    transcripts::Gaps counted_later;
    while (const std::optional<transcripts::Step> step = transcript.next(counted_later)) {
      named.take(*step);
      furniture.take(step->event);
    }
  }
  NamedRepositories::Remote remote = named.likeliest(folder);
  // A worktree that was removed may have lain inside its repository.
  const std::string around = rules::shell::git_top_level(folder);
  if (!around.empty() && !is_whole_home(around, own_.home)) {
    const Strings urls = rules::shell::read_git_config(around, "").values("remote", "origin", "url");
    if (!urls.empty()) remote = {urls.back(), NamedRepositories::Remote::Origin::recorded};
  }
  if (scratch_.empty()) {
    TRY_SET(scratch_, make_scratch_folder("interlock-preview"));
  }
  const std::string checkout = fmt::format("{}/{}", scratch_, stand_ins_.size());
  TRY(make_checkout(checkout, remote.url));
  furniture.put_into(checkout);
  stand_ins_[resolve_path(folder)] = {std::move(remote), checkout};
  return {};
}

std::string Workplaces::home_around(const std::string& folder) const {
  if (is_within(folder, own_.home)) return own_.home;
  for (std::string above = folder; above != "/"; above = parent_path(above)) {
    if (is_whole_home(above, "/")) return above;
  }
  return own_.home;
}

Workplace Workplaces::at(const std::string& folder) const {
  const std::string start = resolve_path(folder);
  Workplace place{own_};
  if (!is_folder(start)) place.places.home = home_around(start);
  for (std::string above = start; above != "/"; above = parent_path(above)) {
    const auto found = stand_ins_.find(above);
    if (found == stand_ins_.end()) continue;
    place.places.workspace = above;
    place.stand_in = found->second.checkout;
    return place;
  }
  const std::string top = rules::shell::git_top_level(start);
  const std::string& home = place.places.home;
  if (!is_whole_home(start, home)) place.places.workspace = top.empty() || is_whole_home(top, home) ? start : top;
  return place;
}

}  // namespace interlock::preview
