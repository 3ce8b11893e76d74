#include "engine/shadow/packs.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>

namespace interlock::engine {
namespace {

struct PackFile {
  int64_t session = 0;
  int64_t record = 0;
  std::string path;
  shadow::FileState state;

  // A byte stays in its place, so that it is known that changes are missing.
  bool has_expired() const { return state.size == 1; }
};

// So that no folder is removed while a pack is being made in it.
std::mutex folders_mutex;

std::string store_in(const std::string& home) { return home + "/undo"; }
std::string folder_for(const std::string& home, int64_t session) {
  return fmt::format("{}/{}", store_in(home), session);
}

// An empty file, which says that all of a session's packs once expired. The session may go on at any time.
std::string expiry_mark_for(const std::string& home, int64_t session) {
  return fmt::format("{}/expired/{}", store_in(home), session);
}

std::vector<int64_t> numbers_in(const std::string& folder) {
  std::vector<int64_t> numbers;
  for (const std::string& name : list_folder(folder, SIZE_MAX)) {
    if (const std::optional<uint64_t> number = parse_count(name)) numbers.push_back(static_cast<int64_t>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<PackFile> packs_of(const std::string& home, int64_t session) {
  std::vector<PackFile> packs;
  for (const int64_t record : numbers_in(folder_for(home, session))) {
    std::string path = fmt::format("{}/{}", folder_for(home, session), record);
    struct stat status{};
    if (::lstat(path.c_str(), &status) == 0)
      packs.push_back({session, record, std::move(path), shadow::FileState::of(status)});
  }
  return packs;
}

// Oldest first.
std::vector<PackFile> live_packs(const std::string& home) {
  std::vector<PackFile> all;
  for (const int64_t session : numbers_in(store_in(home)))
    std::ranges::copy_if(packs_of(home, session), std::back_inserter(all), std::not_fn(&PackFile::has_expired));
  std::ranges::stable_sort(all, {}, [](const PackFile& pack) { return pack.state.modified; });
  return all;
}

}  // namespace

Result<sandbox::OpenPack> create_pack(const std::string& home, int64_t session, int64_t record,
                                      const shadow::PackKeys& keys, const shadow::PackHeader& header) {
  const std::lock_guard lock(folders_mutex);
  TRY(make_folders(folder_for(home, session)));
  const std::string path = fmt::format("{}/{}", folder_for(home, session), record);
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return system_failure("create", path);
  if (!write_all(file.get(), shadow::pack_start(keys, record, header))) {
    Failure failure = system_failure("write", path);
    ::unlink(path.c_str());
    return failure;
  }
  return sandbox::OpenPack{path, std::move(file), keys, record};
}

Result<void> make_durable(const sandbox::OpenPack& pack) {
  for (const std::string& folder : {parent_path(pack.path), parent_path(parent_path(pack.path))}) {
    const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened || ::fsync(opened.get()) != 0) return system_failure("sync", folder);
  }
  return {};
}

shadow::History load_history(const std::string& home, int64_t session, const shadow::PackKeys& keys) {
  shadow::History history;
  if (const std::string mark = expiry_mark_for(home, session); exists(mark)) history.add_pack({mark, keys, 0});
  for (const PackFile& pack : packs_of(home, session)) history.add_pack({pack.path, keys, pack.record});
  return history;
}

std::vector<int64_t> sessions_with_packs(const std::string& home) {
  const std::vector<PackFile> packs = live_packs(home);
  std::set<int64_t> seen;
  std::vector<int64_t> sessions;
  for (auto pack = packs.rbegin(); pack != packs.rend(); ++pack) {
    if (seen.insert(pack->session).second) sessions.push_back(pack->session);
  }
  return sessions;
}

void discard_unused_pack(const sandbox::OpenPack& pack) {
  const std::lock_guard lock(folders_mutex);
  ::unlink(pack.path.c_str());
  ::rmdir(parent_path(pack.path).c_str());
}

Result<void> discard_packs(const std::string& home, int64_t session, int64_t last_record) {
  const bool is_for_good = last_record == INT64_MAX;
  if (is_for_good) ::unlink(expiry_mark_for(home, session).c_str());
  const std::vector<PackFile> packs = packs_of(home, session);
  for (auto pack = packs.begin(); pack != packs.end() && pack->record <= last_record; ++pack) {
    if (const std::string mark = expiry_mark_for(home, session); std::next(pack) == packs.end() && !is_for_good) {
      // On a full disk the space is needed more.
      if (make_folders(parent_path(mark))) std::ignore = Fd(::open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    if (::unlink(pack->path.c_str()) != 0 && errno != ENOENT) return system_failure("delete", pack->path);
    if (std::next(pack) != packs.end() && std::next(pack)->record > last_record)
      TRY(write_file(pack->path, std::string(1, static_cast<char>(shadow::PackStatus::expired))));
  }
  const std::lock_guard lock(folders_mutex);
  ::rmdir(folder_for(home, session).c_str());
  return {};
}

int64_t trim_packs(const std::string& home, Millis before, int64_t bytes, const std::set<std::string>& in_use) {
  const std::vector<PackFile> packs = live_packs(home);
  int64_t total = 0;
  for (const PackFile& pack : packs) total += pack.state.size;
  std::map<int64_t, int64_t> first_in_use;  // of each session
  for (const PackFile& pack : packs) {
    if (in_use.contains(pack.path)) first_in_use.emplace(pack.session, pack.record);
  }
  for (const PackFile& pack : packs) {
    if (total <= bytes && pack.state.modified / 1'000'000 >= before) break;
    const auto used = first_in_use.find(pack.session);
    if ((used == first_in_use.end() || pack.record < used->second) && discard_packs(home, pack.session, pack.record))
      total -= pack.state.size;
  }
  for (const int64_t session : numbers_in(store_in(home))) {
    const std::vector<PackFile> left = packs_of(home, session);
    if (std::ranges::all_of(left, &PackFile::has_expired))
      std::ignore = discard_packs(home, session, left.empty() ? 0 : left.back().record);
  }
  return total;
}

}  // namespace interlock::engine
