// Applying a plan: the backups, the receipts and the user's files, in that order.

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <span>

#include "base/crypto/crypto.h"
#include "base/os/process.h"
#include "base/text/path.h"
#include "base/time/time.h"
#include "setup/plan.h"

namespace interlock::setup {
namespace {

constexpr int kReceiptVersion = 1;

std::string state_folder(const Home& home) {
  return (is_own_home(home) ? home.path : environment_variable("HOME") + "/.interlock") + "/init";
}

Result<void> write_receipts(const Home& home, const Json& receipts) {
  TRY(make_folders(state_folder(home)));
  return write_file_durably(state_folder(home) + "/receipts.json",
                            Json::object({{"v", kReceiptVersion}, {"files", receipts}}).dump() + "\n");
}

Result<void> write_in_place(const std::string& path, std::string_view text) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file || !write_all(file.get(), text) || ::fsync(file.get()) != 0) return system_failure("write", path);
  return {};
}

// A link stays a link, and the file keeps its mode and owner.
Result<void> rewrite(const std::string& name, std::string_view text) {
  const std::string path = resolve_path(name);
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) {
    TRY(make_folders(parent_path(path)));
    return write_file_durably(path, text);
  }
  std::string draft = path + ".XXXXXX";
  const Fd file(old.st_nlink == 1 ? ::mkostemp(draft.data(), O_CLOEXEC) : -1);
  if (!file) return write_in_place(path, text);
  const bool is_alike = ::fchown(file.get(), old.st_uid, old.st_gid) == 0 && ::fchmod(file.get(), old.st_mode) == 0;
  Result<void> written;
  if (!write_all(file.get(), text) || ::fsync(file.get()) != 0) {
    written = system_failure("write", path);
  } else if (is_alike && std::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  ::unlink(draft.c_str());
  // A file that is mounted, or has an owner that we cannot give, cannot be replaced.
  return written ? write_in_place(path, text) : written;
}

Result<void> remove_file(const std::string& name, const Json& receipt) {
  const std::string path = resolve_path(name);
  if (::unlink(path.c_str()) != 0) return system_failure("remove", path);
  for (const std::string& folder : receipt["folders"].strings()) ::rmdir(folder.c_str());
  return {};
}

// Innermost first.
Strings missing_folders(const std::string& path) {
  Strings folders;
  for (std::string folder = parent_path(resolve_path(path)); !exists(folder); folder = parent_path(folder)) {
    folders.push_back(folder);
  }
  return folders;
}

// After a failure. Returns whether every file is as it was.
bool put_files_back(std::span<const Change> tried, const Strings& new_folders) {
  bool is_whole = true;
  for (const Change& change : tried) {
    const Result<std::optional<std::string>> now = read_settings(change.path);
    if (now && *now == change.before) continue;
    const Result<void> done = change.before ? rewrite(change.path, *change.before) : remove_file(change.path, Json());
    is_whole = is_whole && done;
  }
  for (const std::string& folder : new_folders) ::rmdir(folder.c_str());
  return is_whole;
}

Json receipt_after(const Change& change, const Json& earlier, Json receipt, const std::string& backup) {
  if (!change.before) {
    receipt.set("created", true).set("folders", missing_folders(change.path)).erase("backup");
  } else if (earlier.is_null()) {
    receipt.set("backup", backup);
  } else if (earlier["written"] != Json(fingerprint(*change.before))) {
    // The first backup lacks what the user has done since.
    receipt.erase("backup");
  }
  return receipt.set("written", fingerprint(change.after.value_or("")));
}

}  // namespace

std::string fingerprint(std::string_view text) { return to_hex(sha256({text})); }

Result<Json> read_receipts(const Home& home) {
  const std::string path = state_folder(home) + "/receipts.json";
  TRY_SET(const std::optional<std::string> text, read_settings(path));
  if (!text) return Json::object();
  const Json stored = Json::parse(*text).value_or(Json());
  if (stored["v"] != Json(kReceiptVersion) || !stored["files"].is_object()) {
    return unavailable("{} is damaged, or from a later release; remove it, and take the hooks out by hand", path);
  }
  return stored["files"];
}

Result<std::string> apply_plan(const Home& home, Plan plan) {
  TRY_SET(const Json earlier, read_receipts(home));
  const std::string backups = fmt::format("{}/backup-{}", state_folder(home), format_time(wall_clock()));
  Json meanwhile = earlier;
  for (const Change& change : plan.changes) {
    TRY_SET(const std::optional<std::string> now, read_settings(change.path));
    if (now != change.before) return unavailable("{} has just changed, so nothing was; run this again", change.path);
    const std::string backup = backups + change.path;
    if (change.before) {
      TRY(make_folders(parent_path(backup)));
      TRY(write_file_durably(backup, *change.before));
    }
    if (plan.receipts.find(change.path) == nullptr) continue;
    plan.receipts.set(change.path, receipt_after(change, earlier[change.path], plan.receipts[change.path], backup));
    meanwhile.set(change.path, plan.receipts[change.path]);
  }
  // Wherever a crash stops us, all that is in the files can still be undone.
  TRY(write_receipts(home, meanwhile));
  size_t tried = 0;
  Strings new_folders;
  const auto write = [&]() -> Result<void> {
    for (const Change& change : plan.changes) {
      const Strings missing = missing_folders(change.path);
      new_folders.insert(new_folders.begin(), missing.begin(), missing.end());
      ++tried;
      TRY(change.after ? rewrite(change.path, *change.after) : remove_file(change.path, earlier[change.path]));
    }
    return write_receipts(home, plan.receipts);
  };
  if (const Result<void> written = write(); !written) {
    if (put_files_back(std::span(plan.changes).first(tried), new_folders) && write_receipts(home, earlier))
      return unavailable("{}; nothing was changed", written.error().message);
    return unavailable("{}; not all could be put back, and the old files are under {}", written.error().message,
                       backups);
  }
  return exists(backups) ? backups : "";
}

}  // namespace interlock::setup
