#include "audit/keys/master_key.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "audit/layout.h"
#include "base/os/files.h"
#include "model/region.h"

namespace interlock::audit {
namespace {

// The first is a key in the clear, and is also what a service is given to wrap.
constexpr std::string_view kPlainMasterStart = "interlock-master-key-v1 ";
constexpr std::string_view kMasterFileStart = "interlock-master-key-v2 ";
constexpr std::string_view kPreviousContext = "interlock previous master key v1";
constexpr size_t kMaxMasterFileBytes = 128 << 10;
constexpr size_t kMasterIdSize = 16;

std::string master_id(const SecretKey& key) {
  return to_hex(key.digest("interlock master key id v1")).substr(0, kMasterIdSize);
}

std::string plain_master(const SecretKey& key) {
  return fmt::format("{}{}\n", kPlainMasterStart, to_base64(key.bytes()));
}

std::optional<SecretKey> parse_plain_master(std::string_view text) {
  if (!text.starts_with(kPlainMasterStart)) return {};
  return SecretKey::from(from_base64(trim(text.substr(kPlainMasterStart.size()))).value_or(""));
}

// What services have unwrapped for this process, by the wrapped bytes. Each reader of payloads opens a keyring of its
// own, and none of them should wait for the service again.
class Unwrapped {
 public:
  static Unwrapped& all() {
    static Unwrapped keys;
    return keys;
  }
  std::optional<SecretKey> find(const std::string& wrapped) {
    const std::lock_guard lock(mutex_);
    const auto found = keys_.find(wrapped);
    return found == keys_.end() ? std::nullopt : std::optional(found->second);
  }
  void add(const std::string& wrapped, const SecretKey& key) {
    const std::lock_guard lock(mutex_);
    keys_.insert_or_assign(wrapped, key);
  }
  void forget(const SecretKey& key) {
    const std::lock_guard lock(mutex_);
    std::erase_if(keys_, [id = master_id(key)](const auto& entry) { return master_id(entry.second) == id; });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, SecretKey> keys_;
};

Result<SecretKey> unwrap_master(const KeyService& service, const MasterFile& file, const std::atomic<bool>* cancelled) {
  TRY_SET(const std::string text, service.run(KeyService::Step::unwrap, file.kept, cancelled));
  const std::optional<SecretKey> key = parse_plain_master(text);
  if (key && master_id(*key) == file.id) return *key;
  return unavailable(
      "the key service did not unwrap the master key: what {} wrote is not what was wrapped. It must write those "
      "bytes to its standard output, and nothing else",
      printable(service.unwrap[0]));
}

Result<MasterFile> parse_master_file(const std::string& text, const std::string& path) {
  if (const std::optional<SecretKey> key = parse_plain_master(text)) return MasterFile{master_id(*key), {}, text, {}};
  Failure damaged = unavailable("{} is not a master key; restore it from a backup", path);
  if (!text.starts_with(kMasterFileStart)) {
    if (text.starts_with(kPlainMasterStart) || !text.starts_with("interlock-master-key-v")) return damaged;
    return unavailable("{} was written by a newer Interlock; upgrade Interlock", path);
  }
  const Json json = Json::parse(text.substr(kMasterFileStart.size())).value_or(Json());
  const auto kept = from_base64(json["kept"].string());
  const auto previous = from_base64(json["previous"].string());
  if (!kept || kept->empty() || !previous || json["id"].string().size() != kMasterIdSize) return damaged;
  MasterFile file{json["id"].string(), {}, *kept, *previous};
  if (json["service"].is_null()) return file;
  const Result<KeyService> service = KeyService::from_json(json["service"]);
  if (!service) return damaged;
  file.service = *service;
  return file;
}

// Only a file that has no name left: another link to it is somebody's backup.
void overwrite_if_unlinked(const Fd& file) {
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || status.st_nlink != 0) return;
  if (write_all(file.get(), std::string(std::min<size_t>(status.st_size, kMaxMasterFileBytes), '\0')))
    ::fsync(file.get());
}

Fd open_to_overwrite(const std::string& path) { return Fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW)); }

}  // namespace

Result<MasterFile> MasterFile::read(const std::string& home) {
  const auto read_once = [path = master_key_path(home)]() -> Result<MasterFile> {
    const Result<std::string> text = read_file(path, kMaxMasterFileBytes);
    return text ? parse_master_file(*text, path) : unavailable("{}", text.error().message);
  };
  // The first may have been opened just before a rotation replaced and overwrote it.
  Result<MasterFile> file = read_once();
  return file ? file : read_once();
}

Result<void> MasterFile::write(const std::string& home) const {
  Json json = Json::object({{"id", id}, {"kept", to_base64(kept)}});
  if (service) json.set("service", service->json());
  if (!previous.empty()) json.set("previous", to_base64(previous));
  // Through a link, since the key may be kept on another disk.
  const std::string path = resolve_path(master_key_path(home));
  const Fd old = open_to_overwrite(path);
  const bool is_plain = !service && previous.empty();
  Result<void> written =
      write_file_durably(path, is_plain ? kept : fmt::format("{}{}\n", kMasterFileStart, json.dump()));
  written ? overwrite_if_unlinked(old) : discard_draft(home);
  return written;
}

void MasterFile::discard_draft(const std::string& home) {
  const std::string path = resolve_path(master_key_path(home)) + ".new";
  if (const Fd draft = open_to_overwrite(path); draft && ::unlink(path.c_str()) == 0) overwrite_if_unlinked(draft);
}

Result<MasterKey> MasterKey::make(const std::optional<KeyService>& service, const std::atomic<bool>* cancelled) {
  const SecretKey key = SecretKey::random();
  MasterFile file{master_id(key), service, plain_master(key), {}};
  if (!service) return MasterKey(std::move(file), key);
  TRY_SET(file.kept, service->run(KeyService::Step::wrap, plain_master(key), cancelled));
  if (contains(file.kept, to_base64(key.bytes())))
    return unavailable("{} gave the master key back in the clear, so it is no key service",
                       printable(service->wrap[0]));
  TRY(unwrap_master(*service, file, cancelled));
  return MasterKey(std::move(file), key);
}

Result<MasterKey> MasterKey::unlock(const MasterFile& file) {
  std::optional<SecretKey> key = file.service ? Unwrapped::all().find(file.kept) : parse_plain_master(file.kept);
  if (!key && file.service) {
    TRY_SET(key, unwrap_master(*file.service, file, nullptr));
    Unwrapped::all().add(file.kept, *key);
  }
  Failure damaged = unavailable("keys/master.key is damaged; restore it from a backup");
  if (!key || master_id(*key) != file.id) return damaged;
  MasterKey master(file, *key);
  if (file.previous.empty()) return master;
  master.previous_ = SecretKey::from(key->open(file.previous, kPreviousContext).value_or(""));
  if (!master.previous_) return damaged;
  return master;
}

MasterKey MasterKey::with_previous(const MasterKey& old) const {
  MasterKey both = *this;
  both.previous_ = old.key_;
  both.file_.previous = key_.seal(old.key_.bytes(), kPreviousContext);
  return both;
}

MasterKey MasterKey::without_previous() const { return {{file_.id, file_.service, file_.kept, {}}, key_}; }

Result<void> MasterKey::save(const std::string& home) const {
  if (file_.service) Unwrapped::all().add(file_.kept, key_);
  TRY(file_.write(home));
  if (previous_) Unwrapped::all().forget(*previous_);
  return {};
}

Result<void> reach_key_service(const std::string& home) {
  if (const Result<MasterFile> file = MasterFile::read(home); file && file->service) TRY(MasterKey::unlock(*file));
  return {};
}

Result<void> check_key_service_region(const std::string& home, std::string_view region) {
  if (region.empty()) return {};
  const Result<MasterFile> file = MasterFile::read(home);
  if (!file || !file->service) return {};
  const Result<void> same = check_same_region(region, file->service->region, "the home's key service");
  return same ? same : invalid("{}, with `interlock keys use FILE`", same.error().message);
}

}  // namespace interlock::audit
