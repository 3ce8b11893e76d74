#include "audit/read/damage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/layout.h"
#include "audit/read/evidence.h"
#include "base/os/files.h"

namespace interlock::audit {
namespace {

// Every read waits for these to be hashed.
constexpr int64_t kRecordsAlwaysProved = 4096;
constexpr size_t kMaxFindingBytes = 64 << 10;

// It holds for as long as its record and payload stay as they were, so putting a sound log back ends it.
struct RememberedDamage {
  std::string message;
  int64_t record = 0;
  std::string state;
  void fields(auto& f) { f.always("message", message, "record", record, "state", state); }
};

std::string state_of_record(const Snapshot& log, int64_t index) {
  return to_hex(sha256({log.records().bytes_at(index).value_or(""), log.payloads().sealed_at(index).value_or("")}));
}

}  // namespace

Result<Source> open_checked(const std::string& home, Source::Reach reach) {
  TRY_SET(Source source, Source::open(home, reach));
  const auto kept = codec::read<RememberedDamage>(
      Json::parse(read_file(finding_path(home), kMaxFindingBytes).value_or("")).value_or(Json()));
  if (!kept.state.empty() && kept.state == state_of_record(source, kept.record))
    TRY(source.note_damage({Error::Kind::invalid, kept.message}));
  TRY(check_last_records(source, kRecordsAlwaysProved));
  return source;
}

Result<std::string> known_damage(const std::string& home) {
  const Result<Source> source = open_checked(home, Source::Reach::envelopes);
  if (source) return source->damage();
  const bool is_wrecked = source.error().kind == Error::Kind::invalid;
  const bool is_gone = exists(checkpoint_file_path(home)) && !exists(database_path(home));
  if (is_gone) return std::string("audit.db is gone, and only its checkpoint file is left");
  return is_wrecked ? Result<std::string>(source.error().message) : Failure(source.error());
}

Result<void> remember_damage(const std::string& home, int64_t record, const std::string& message) {
  if (struct stat status{}; ::stat(home.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return {};
  TRY_SET(const Snapshot log, Snapshot::open(home));
  const RememberedDamage kept{message, record, state_of_record(log, record)};
  return write_file_durably(finding_path(home), codec::write(kept).dump() + "\n");
}

Result<void> record_access_apart(const std::string& home, Json fields) {
  const std::string path = reads_apart_path(home);
  const Fd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return system_failure("record this reading in", path);
  TRY(write_all(file.get(), fields.set("kind", "access").set("time", format_time(wall_clock())).dump() + "\n"));
  return ::fsync(file.get()) == 0 ? Result<void>() : system_failure("sync", path);
}

}  // namespace interlock::audit
