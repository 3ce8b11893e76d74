#include "review/export/bundle.h"

#include "audit/read/reader.h"
#include "audit/tree/rotation.h"
#include "audit/witness/cosignatures.h"
#include "review/filter.h"
#include "review/sieve.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

struct BundleOrder {
  audit::Query wanted;  // the records of its period, and the payloads of those that meet the rest
  bool payloads = false;
  std::string since;
};

Json hashes_json(const audit::Proof& hashes) {
  return json_array(hashes, [](const Digest& hash) { return to_base64(bytes_of(hash)); });
}

class BundleWriter {
 public:
  BundleWriter(const BundleOrder& order, audit::Source& source, Output& output)
      : order_(order),
        source_(source),
        output_(output),
        sieve_(source, order.wanted, Reading::whole),
        nodes_(audit::stored_nodes(source.database())) {}

  Result<Json> write() {
    TRY_SET(head_, audit::signed_head(source_.home(), source_.database()));
    TRY_SET(const audit::Run run, audit::run_of(source_, order_.wanted.period));
    // The record on either side shows that the period has no other.
    first_ = std::max<int64_t>(run.first - 1, 0);
    const int64_t last = std::min(run.end, source_.size() - 1);
    const auto bound = [](bool is_proved, std::optional<Millis> time) {
      return is_proved && time ? Json(format_time(*time)) : Json();
    };
    TRY(line(kBundleWord, kBundleVersion));
    TRY(line("period", Json::object({{"from", bound(run.first > 0, order_.wanted.period.from)},
                                     {"to", bound(run.end < source_.size(), order_.wanted.period.to)}})
                           .dump()));
    TRY(write_checkpoints());
    if (first_ > 0) TRY(write_history());
    TRY(write_edge());
    if (first_ < run.first) TRY(write_boundary(first_));
    TRY_SET(const audit::Coverage coverage, walk(
                                                source_, order_.wanted.period, output_,
                                                [&](const Json& envelope, const std::string& body) -> Result<void> {
                                                  TRY(write_record(envelope, body));
                                                  return write_payload(envelope);
                                                },
                                                audit::scan));
    if (last >= run.end) TRY(write_boundary(last));
    TRY_SET(const Json proof, consistency_from(last + 1));
    TRY(line("proof", proof.dump()));
    TRY(line("end", to_hex(digest_)));
    Json summary = coverage.json().set("records", last - first_ + 1).set("payloads", payloads_);
    return summary.set("erased", sieve_.erased()).set("unseen", sieve_.blind_spots().sentences());
  }

 private:
  Result<void> line(std::string_view word, std::string_view value) {
    const std::string text = fmt::format("{} {}", word, value);
    digest_ = bundle_digest(digest_, text);
    return output_.bytes(text + "\n");
  }

  Result<Json> consistency_from(uint64_t size) {
    if (size == 0 || size > head_.checkpoint.size)
      return invalid("a checkpoint covers {} records, and the log has {}; run `interlock audit verify`", size,
                     source_.size());
    TRY_SET(const audit::Proof proof, audit::prove_consistency(size, head_.checkpoint.size, nodes_));
    return hashes_json(proof);
  }

  Result<void> write_checkpoints() {
    TRY_SET(const std::vector<audit::Rotation> rotations, audit::list_rotations(source_.database()));
    for (const audit::Rotation& rotation : rotations) TRY(line("rotation", rotation.json().dump()));
    TRY(line("checkpoint", Json(head_.note).dump()));
    TRY_SET(const std::vector<audit::Cosigned> cosigned, source_.table<audit::Cosignatures>().latest());
    for (const audit::Cosigned& one : cosigned) {
      TRY_SET(const Json proof, consistency_from(one.size));
      TRY(line("witnessed", Json::object({{"checkpoint", one.note}, {"proof", proof}}).dump()));
    }
    if (order_.since.empty()) return {};
    TRY_SET(const audit::Checkpoint since, audit::Checkpoint::parse_unverified(order_.since));
    if (since.origin != head_.checkpoint.origin) return invalid("the checkpoint given with --since is another log's");
    TRY_SET(const Json proof, consistency_from(since.size));
    return line("since", Json::object({{"size", since.size}, {"proof", proof}}).dump());
  }

  // Who could vote when the period began, and under which policy.
  Result<void> write_history() {
    std::optional<int64_t> in_force;
    TRY(walk(
        source_, {.to = *order_.wanted.period.from - 1}, output_,
        [&](const Json& envelope, const std::string&) -> Result<void> {
          const std::string& kind = envelope["kind"].string();
          const int64_t index = envelope["index"].integer();
          if (index >= first_) return {};
          if (kind == "policy") in_force = unwritten_policies_[envelope["policy"].string()] = index;
          return kind == "enrol" || kind == "revoke" ? write_earlier(index) : Result<void>();
        },
        audit::scan));
    return in_force ? write_earlier(*in_force) : Result<void>();
  }

  Result<void> write_earlier(int64_t index) {
    TRY_SET(const std::string body, audit::record_at(source_.database(), index));
    TRY_SET(const audit::Proof proof, audit::prove_inclusion(index, head_.checkpoint.size, nodes_));
    if (!audit::verify_inclusion(index, head_.checkpoint.size, audit::leaf_hash(body), proof, head_.checkpoint.root))
      return invalid("record {} cannot be proved; run `interlock audit verify`", index);
    TRY(line("earlier", Json::object({{"record", body}, {"proof", hashes_json(proof)}}).dump()));
    TRY_SET(const Json envelope, Json::parse(body));
    if (envelope["kind"] != Json("policy")) return {};
    unwritten_policies_.erase(envelope["policy"].string());
    return write_payload(envelope);
  }

  // With these hashes a verifier can grow the tree itself, and so check any checkpoint that falls within the period.
  Result<void> write_edge() {
    audit::Proof edge;
    TRY(audit::Frontier::load(first_, [&](audit::Node node) -> Result<Digest> {
      TRY_SET(const Digest hash, nodes_(node));
      return edge.emplace_back(hash);
    }));
    return line("edge", Json::object({{"size", first_}, {"hashes", hashes_json(edge)}}).dump());
  }

  Result<void> write_boundary(int64_t index) {
    TRY_SET(const std::string body, audit::record_at(source_.database(), index));
    TRY_SET(const Json envelope, Json::parse(body));
    TRY(write_record(envelope, body));
    return envelope["kind"] == Json("policy") ? write_payload(envelope) : Result<void>();
  }

  Result<void> write_record(const Json& envelope, const std::string& body) {
    const std::string& kind = envelope["kind"].string();
    if (kind == "approval" && !envelope["vote"].is_null() && envelope["decision"].integer() < first_)
      TRY(write_earlier(envelope["decision"].integer()));
    // A call that was on its way during a reload was judged by the policy before.
    if (const auto policy = unwritten_policies_.find(host_policy_of(envelope));
        kind == "decision" && policy != unwritten_policies_.end()) {
      TRY(write_earlier(policy->second));
    }
    if (kind == "policy") unwritten_policies_.erase(envelope["policy"].string());
    TRY(line("record", body));
    if (kind != "signoff") return {};
    TRY_SET(const Json proof, consistency_from(envelope["size"].integer()));
    return line("reviewed", proof.dump());
  }

  Result<void> write_payload(const Json& envelope) {
    if (!order_.payloads) return {};
    TRY_SET(const bool is_wanted, envelope["kind"] == Json("policy") ? true : sieve_.holds(envelope));
    if (!is_wanted) return {};
    TRY_SET(const audit::Payload payload, source_.payload(envelope));
    if (payload.salted.empty()) return {};
    ++payloads_;
    return line("payload", to_base64(payload.salted));
  }

  const BundleOrder& order_;
  audit::Source& source_;
  Output& output_;
  Sieve sieve_;
  audit::NodeSource nodes_;
  audit::SignedHead head_;
  int64_t first_ = 0;
  std::map<std::string, int64_t> unwritten_policies_;  // the last record of each, from before the period
  Digest digest_{};
  int64_t payloads_ = 0;
};

}  // namespace

Task bundle_task(Fields& fields) {
  const BundleOrder order{read_filter(fields), fields.flag("payloads"), fields.text("since", Fields::Need::optional)};
  if (!order.wanted.is_only_a_period() && !order.payloads)
    fields.reject(
        "a bundle holds every record of its period; --session and the other filters say whose payloads --payloads "
        "adds");
  if (const auto since = audit::Checkpoint::parse_unverified(order.since); fields.has("since") && !since)
    fields.reject(fmt::format("--since: {}; `interlock audit checkpoint` prints one", since.error().message));
  return {.reads_payloads = order.payloads,
          .is_notable = true,
          .run = [order](audit::Source& source, Output& output) -> Result<Json> {
            BundleOrder settled = order;
            TRY_SET(settled.wanted, with_full_paths(source, order.wanted, Reading::whole));
            return BundleWriter(settled, source, output).write();
          }};
}

}  // namespace interlock::review
