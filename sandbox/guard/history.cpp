#include "sandbox/guard/history.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/json/codec.h"
#include "base/os/process.h"
#include "base/os/user.h"
#include "net/loop/detached.h"
#include "net/unix/unix_socket.h"

namespace interlock::sandbox {
namespace {

// A remote's name has a slash.
constexpr std::string_view kOwner = "owner";
constexpr std::string_view kSandbox = "sandbox";
// Past this, no further commit is trusted, since a command's could no longer be remembered.
constexpr size_t kMaxOrigins = 1'000'000;
constexpr size_t kMaxAdvertised = 200'000;
constexpr size_t kMaxTrusted = 20'000;

// A host with no dot is taken for one of ssh's aliases.
bool names_remote(std::string_view configured, std::string_view name) {
  const size_t slash = configured.find('/');
  return configured == name || (!contains(configured.substr(0, slash), '.') && contains(name, '/') &&
                                name.substr(name.find('/')) == configured.substr(slash));
}

Result<std::string> run_query(const HistoryQuery& query, const Fd& objects) {
  TRY_SET(auto ends, net::socket_pair());
  TRY_SET(const Child child,
          Child::start(
              {{sibling_program("interlock-history")}, {}, {ends.second.get(), ends.second.get(), -1, objects.get()}}));
  ends.second = Fd();
  TRY(write_all(ends.first.get(), codec::write(query).dump()));
  ::shutdown(ends.first.get(), SHUT_WR);
  return read_all(ends.first.get(), query.files.size() + 1, "the answer");
}

}  // namespace

History::History(net::Loop& loop, std::string file) : loop_(loop), file_(std::move(file)) {
  const std::string text = read_file(file_, SIZE_MAX / 2).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (const size_t space = line.find(' '); space != line.npos)
      origins_.try_emplace(std::string(line.substr(0, space)), Origin{std::string(line.substr(space + 1)), ++count_});
  }
}

void History::note_references(const Strings& commits, bool by_sandbox) {
  std::string lines;
  for (const std::string& commit : commits) {
    if (origins_.size() >= kMaxOrigins && !origins_.contains(commit)) continue;
    const auto [known, is_new] = origins_.try_emplace(commit, Origin{std::string(by_sandbox ? kSandbox : kOwner)});
    known->second.seen = ++count_;
    if (!is_new) continue;
    if (by_sandbox && advertised_.contains(commit)) known->second.source = advertised_[commit];
    lines += fmt::format("\n{} {}", commit, known->second.source);
  }
  if (lines.empty()) return;
  const Fd file(::open(file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  // If the home's disk is full, so is the log's, and no command runs.
  std::ignore = write_all(file.get(), lines);
}

void History::note_advertised(const std::string& url, const Strings& commits) {
  if (advertised_.size() > kMaxAdvertised) advertised_.clear();
  const std::string name = remote_name(url);
  for (const std::string& commit : commits) advertised_.emplace(commit, name);
}

void History::note_remotes(const std::string& git_folder, const Strings& urls) {
  Strings& names = remotes_[git_folder] = {};
  std::ranges::transform(urls, std::back_inserter(names), remote_name);
}

Strings History::trusted_in(const Repository& repository, bool is_fresh) const {
  const Strings remotes = remotes_.contains(repository.common) ? remotes_.at(repository.common) : Strings();
  const auto is_trusted = [&](const std::string& source) {
    const auto names_it = [&](const std::string& remote) { return names_remote(remote, source); };
    return source == kOwner || (contains(source, '/') && (is_fresh || std::ranges::any_of(remotes, names_it)));
  };
  std::vector<std::pair<uint64_t, std::string_view>> found;
  for (const auto& [commit, origin] : origins_) {
    if (is_trusted(origin.source)) found.emplace_back(origin.seen, commit);
  }
  // A pull need not make a reference.
  for (const auto& [commit, source] : advertised_) {
    if (is_trusted(source) && !origins_.contains(commit)) found.emplace_back(0, commit);
  }
  std::ranges::sort(found, std::greater());
  Strings commits;
  for (size_t at = 0; at < std::min(found.size(), kMaxTrusted); ++at) commits.emplace_back(found[at].second);
  return commits;
}

void History::ask(const Tree& tree, const Repository& repository, uid_t user, HistoryQuery query,
                  std::function<void(std::string)> done) {
  const User account = User::last_found(user);
  query.user = user;
  query.group = account.gid;
  query.groups = account.groups;
  const auto objects = std::make_shared<Fd>();
  {
    const ActingAs caller(account);
    *objects = tree.open(repository.common + "/objects", O_RDONLY | O_DIRECTORY);
  }
  const auto answers = std::make_shared<std::string>();
  const auto work = [query = std::move(query), objects, answers]() -> Result<void> {
    TRY_SET(*answers, run_query(query, *objects));
    return {};
  };
  net::run_detached(loop_, work,
                    [answers, done = std::move(done)](const Result<void>& ran) { done(ran ? *answers : ""); });
}

std::string remote_name(std::string_view url) {
  const bool has_scheme = contains(url, "://");
  if (has_scheme) url.remove_prefix(url.find("://") + 3);
  const size_t end = std::min(url.find(has_scheme ? '/' : ':'), url.size());
  std::string_view host = url.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  std::string path = normal_path('/' + std::string(url.substr(std::min(end + 1, url.size()))));
  if (path.ends_with(".git")) path.resize(path.size() - 4);
  return printable(lower(host.substr(0, host.find(':'))) + path);
}

}  // namespace interlock::sandbox
