#include "audit/read/reader.h"

#include "audit/layout.h"
#include "audit/read/rotation.h"
#include "base/json/json.h"
#include "base/os/files.h"

namespace interlock::audit {
namespace {

Result<Digest> node_of(Database& log, Node node) {
  if (node.level >= kLowestStoredLevel) {
    TRY_SET(const std::optional<Row> row,
            log.first("SELECT hash FROM tree WHERE level = ? AND position = ?", {node.level, node.position}));
    const std::optional<Digest> hash = row ? to_digest(row->bytes(0)) : std::nullopt;
    if (!hash) return invalid("the stored tree lacks the hash of records from {}", node.position << node.level);
    return *hash;
  }
  Frontier subtree;
  for (uint64_t index = node.position << node.level; index < (node.position + 1) << node.level; ++index) {
    TRY_SET(const std::string body, record_at(log, static_cast<int64_t>(index)));
    subtree.append(leaf_hash(body));
  }
  return subtree.root();
}

}  // namespace

Result<Database> open_snapshot(const std::string& home) {
  if (!exists(database_path(home))) {
    return unavailable("{} holds no log; name another folder with --home, or start `interlock serve` once", home);
  }
  TRY_SET(Database log, Database::open(database_path(home), Database::Mode::read));
  TRY(log.run("BEGIN"));
  TRY(log.check_version("audit", kTables.size()));  // the first read fixes the snapshot
  return log;
}

Result<bool> has_trust_tables(Database& log) {
  TRY(log.check_version("trust", kTrustTables.size()));
  TRY_SET(const int64_t version, log.number("SELECT version FROM formats WHERE owner = 'trust'"));
  return version > 0;
}

Result<VerifierKey> own_key(const std::string& home, Database& log) {
  if (exists(verifier_key_path(home))) {
    TRY_SET(const std::string text, read_file(verifier_key_path(home), kMaxNoteBytes));
    return VerifierKey::parse(text);
  }
  TRY_SET(const std::string first, record_at(log, 0));
  return VerifierKey::parse(Json::parse(first).value_or(Json())["verifier_key"].string());
}

Result<std::string> latest_checkpoint(Database& log) {
  TRY_SET(const std::optional<Row> row, log.first("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1"));
  if (!row) return invalid("the log has no checkpoint");
  return row->bytes(0);
}

Result<SignedHead> signed_head(const std::string& home, Database& log) {
  TRY_SET(const VerifierKey key, own_key(home, log));
  TRY_SET(const std::string note, latest_checkpoint(log));
  TRY_SET(const KeyHistory keys, key_history(log, key));
  TRY_SET(const Checkpoint checkpoint, keys.open(note));
  return SignedHead{note, checkpoint};
}

Result<std::string> record_at(Database& log, int64_t index) {
  TRY_SET(const std::optional<Row> row, log.first("SELECT body FROM records WHERE idx = ?", {index}));
  if (!row) return invalid("the log has no record {}", index);
  return row->bytes(0);
}

Result<std::string> sealed_payload_at(Database& log, int64_t index) {
  TRY_SET(const std::optional<Row> row, log.first("SELECT sealed FROM payloads WHERE idx = ?", {index}));
  return row ? row->bytes(0) : "";
}

Result<void> each_record(Database& log, int64_t from,
                         const std::function<Result<bool>(int64_t index, const std::string& body)>& visit) {
  return log.each("SELECT idx, body FROM records WHERE idx >= ? ORDER BY idx", {from},
                  [&](const Row& row) { return visit(row.integer(0), row.bytes(1)); });
}

NodeSource stored_nodes(Database& log) {
  return [&log](Node node) { return node_of(log, node); };
}

Result<std::string> proof_file(Database& log, int64_t index) {
  TRY_SET(const std::string note, latest_checkpoint(log));
  return proof_file(log, index, note);
}

Result<std::string> proof_file(Database& log, int64_t index, const std::string& note) {
  TRY_SET(const std::string body, record_at(log, index));
  TRY_SET(const Checkpoint checkpoint, Checkpoint::parse_unverified(note));
  if (std::cmp_greater_equal(index, checkpoint.size))
    return invalid("the checkpoint covers only the first {} records, and not record {}", checkpoint.size, index);
  TRY_SET(const Proof proof, prove_inclusion(index, checkpoint.size, stored_nodes(log)));
  if (!verify_inclusion(index, checkpoint.size, leaf_hash(body), proof, checkpoint.root)) {
    return invalid(
        "record {}, or another that its proof passes through, is not what the checkpoint covers; run `interlock audit "
        "verify`",
        index);
  }
  std::string file = fmt::format("c2sp.org/tlog-proof@v1\nextra {}\nindex {}\n", to_base64(body), index);
  for (const Digest& hash : proof) file += to_base64(bytes_of(hash)) + "\n";
  return file + "\n" + note;
}

}  // namespace interlock::audit
