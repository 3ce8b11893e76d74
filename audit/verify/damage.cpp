#include "audit/verify/damage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/layout.h"
#include "audit/read/evidence.h"
#include "audit/read/reader.h"
#include "base/os/files.h"

namespace interlock::audit {
namespace {

// Every read waits for these to be hashed.
constexpr int64_t kRecordsAlwaysProved = 4096;
constexpr size_t kMaxFindingBytes = 64 << 10;

// A finding holds for as long as its record and payload stay as they were, so putting a sound log back ends it.
std::string state_of_record(Database& log, int64_t index) {
  return to_hex(sha256({record_at(log, index).value_or(""), sealed_payload_at(log, index).value_or("")}));
}

// Not what may be the fault of a key or a checkpoint that somebody gave, and not what leaves the records sound.
bool is_damage(const Finding& finding, const Trust& trust) {
  using enum Finding::Kind;
  if (includes(std::vector{bad_record, bad_payload, bad_vote, bad_tree}, finding.kind)) return true;
  return !trust.key && trust.since.empty() && includes(std::vector{bad_checkpoint, truncated, forked}, finding.kind);
}

Result<void> remember(const std::string& home, const Finding& finding) {
  if (struct stat status{}; ::stat(home.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return {};
  TRY_SET(Database log, open_snapshot(home));
  const int64_t record = finding.record.value_or(0);
  const Json kept =
      Json::object({{"message", finding.message}, {"record", record}, {"state", state_of_record(log, record)}});
  return write_file_durably(finding_path(home), kept.dump() + "\n");
}

}  // namespace

Result<Source> open_checked(const std::string& home, Source::Reach reach) {
  TRY_SET(Source source, Source::open(home, reach));
  const Json kept = Json::parse(read_file(finding_path(home), kMaxFindingBytes).value_or("")).value_or(Json());
  if (kept.is_object() && kept["state"].string() == state_of_record(source.database(), kept["record"].integer()))
    TRY(source.note_damage({Error::Kind::invalid, kept["message"].string()}));
  TRY(survey_end(source, kRecordsAlwaysProved));
  return source;
}

Result<std::string> known_damage(const std::string& home) {
  const Result<Source> source = open_checked(home, Source::Reach::envelopes);
  if (source) return source->damage();
  const bool is_wrecked = source.error().kind == Error::Kind::invalid;
  const bool is_gone = exists(anchor_path(home)) && !exists(database_path(home));
  if (is_gone) return std::string("audit.db is gone, and only its checkpoint file is left");
  return is_wrecked ? Result<std::string>(source.error().message) : Failure(source.error());
}

Result<void> check_link(Source& source, int64_t index, const std::string& body) {
  if (index + 1 >= source.size() || !source.damage().empty()) return {};
  const Result<std::string> next = record_at(source.database(), index + 1);
  if (!next) return source.note_damage(next.error());
  if (contains(*next, to_hex(leaf_hash(body)))) return {};
  return source.note_damage(invalid("record {} is not the one that the next record names", index).value());
}

bool is_named_by_next(Database& log, int64_t index) {
  const Result<std::string> next = record_at(log, index + 1);
  return !next || contains(*next, to_hex(leaf_hash(record_at(log, index).value_or(""))));
}

Result<Verification> verify_and_remember(const std::string& home, const Trust& trust, const VerifyOptions& options) {
  TRY_SET(Verification result, verify(home, trust, options));
  // The finding is given either way, and an auditor's copy may be read-only.
  if (result.finding && is_damage(*result.finding, trust)) std::ignore = remember(home, *result.finding);
  if (!result.finding && result.payloads_opened) ::unlink(finding_path(home).c_str());
  return result;
}

Result<void> record_access_apart(const std::string& home, Json fields) {
  const std::string path = reads_apart_path(home);
  const Fd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return system_failure("record this reading in", path);
  TRY(write_all(file.get(), fields.set("kind", "access").set("time", format_time(wall_clock())).dump() + "\n"));
  return ::fsync(file.get()) == 0 ? Result<void>() : system_failure("sync", path);
}

}  // namespace interlock::audit
