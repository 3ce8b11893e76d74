// Makes a big log for bench/scale.py, through the real writer, by repeating the sessions of a small real one.
//
// usage: grow-log SAMPLE_HOME NEW_HOME RECORDS
//
// Each copy has its own name, key, call ids and principal. The sample's session "rare" is copied once, in the middle.

#include <cstdio>
#include <map>

#include "audit/read/source.h"
#include "audit/write/log.h"

namespace interlock {
namespace {

constexpr size_t kSessionsAtOnce = 8;
constexpr int64_t kRecordsInCommit = 4096;
constexpr int64_t kAgents = 20;
constexpr int64_t kPrincipals = 500;
constexpr Millis kYear = 365 * kDay;

struct Sampled {
  Json envelope;
  Json payload;
};
using Script = std::vector<Sampled>;

Result<std::map<std::string, Script>> read_scripts(const std::string& home) {
  TRY_SET(audit::Source source, audit::Source::open(home, audit::Source::Reach::payloads));
  std::map<std::string, Script> scripts;
  for (int64_t index = 0; index < source.size(); ++index) {
    TRY_SET(const audit::StoredRecord stored, source.records().at(index));
    TRY_SET(const audit::Payload payload, source.payload(stored));
    if (!stored.subject().session.empty()) scripts[stored.subject().session].push_back({stored.json, payload.content});
  }
  return scripts;
}

// A sync for each commit would only make the log slower to build.
class Durability : public Table {
 public:
  using Table::Table;
  Result<void> give_up() { return database_.run("PRAGMA synchronous = OFF"); }
};

// One copy of a session, part-way through.
struct Copy {
  Script* script = nullptr;
  size_t next = 0;
  int64_t number = 0;
  audit::KeyId key = 0;
  std::map<int64_t, int64_t> moved;  // where the sample's records now are

  bool is_over() const { return script == nullptr || next == script->size(); }

  Result<void> append_next(audit::Log& log) {
    Sampled& sampled = (*script)[next++];
    Json fields = sampled.envelope;
    fields.set("session", fmt::format("{}-{}", fields["session"].string(), number));
    fields.set("agent", fmt::format("agent-{}", number % kAgents));
    if (fields["decision"].is_integer()) fields.set("decision", moved[fields["decision"].integer()]);
    for (const std::string_view id : {"call_id", "approval"}) {
      if (fields[id].is_string()) fields.set(id, fmt::format("{}-{}", fields[id].string(), number));
    }
    if (const Json* request = sampled.payload.find("request"))
      sampled.payload.set("request", Json(*request).set("principal", fmt::format("person-{}", number % kPrincipals)));
    TRY_SET(moved[sampled.envelope["index"].integer()],
            log.append(record::from_json(fields).body, key, sampled.payload));
    return {};
  }
};

Result<void> grow(const std::string& sample, const std::string& home, int64_t records) {
  TRY_SET(auto scripts, read_scripts(sample));
  auto rare = scripts.extract("rare");
  if (rare.empty() || scripts.empty()) return invalid("the sample needs the session \"rare\", and another");
  TRY(make_folders(home));
  Millis time = wall_clock() - kYear;
  TRY_SET(const std::unique_ptr<audit::Log> log, audit::Log::open(home, [&] { return time; }));
  TRY(log->table<Durability>().give_up());

  std::vector<Copy> copies(kSessionsAtOnce);
  auto script = scripts.begin();
  int64_t sessions = 0;
  bool has_rare = false;
  TRY(log->begin());
  while (log->size() < records - 1) {
    Copy& copy = copies[log->size() % copies.size()];
    if (copy.is_over()) {
      if (++script == scripts.end()) script = scripts.begin();
      const bool is_rare = log->size() >= records / 2 && !std::exchange(has_rare, true);
      TRY_SET(const audit::KeyId key, log->new_key());
      copy = {.script = is_rare ? &rare.mapped() : &script->second, .number = is_rare ? 0 : ++sessions, .key = key};
    }
    time += kYear / records;
    TRY(copy.append_next(*log));
    if (log->size() % kRecordsInCommit != 0) continue;
    TRY(log->commit());
    TRY(log->begin());
  }
  TRY(log->append(record::Stop()));
  log->keep_checkpoint();
  return log->commit();
}

}  // namespace
}  // namespace interlock

int main(int argc, char** argv) {
  using namespace interlock;
  const uint64_t records = argc == 4 ? parse_count(argv[3]).value_or(0) : 0;
  const Result<void> done = records == 0 ? invalid("usage: grow-log SAMPLE_HOME NEW_HOME RECORDS")
                                         : grow(argv[1], argv[2], static_cast<int64_t>(records));
  if (!done) std::fprintf(stderr, "grow-log: %s\n", done.error().message.c_str());
  return done ? 0 : 1;
}
