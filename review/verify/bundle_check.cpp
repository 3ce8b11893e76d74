// Verifies a bundle in one pass. What it reports comes from signed records alone, never from what the file claims.

#include <map>

#include "audit/keys/payload.h"
#include "audit/tree/rotation.h"
#include "audit/verify/votes.h"
#include "audit/witness/cosignatures.h"
#include "review/export/bundle.h"
#include "review/verify/bundle_lines.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

constexpr size_t kMaxBundleRotations = 10'000;

// One that is malformed proves nothing, like any other wrong hash.
audit::Proof hashes_from(const Json& json) {
  audit::Proof hashes;
  for (const Json& text : json.items())
    hashes.push_back(to_digest(from_base64(text.string()).value_or("")).value_or(Digest()));
  return hashes;
}

class BundleChecker {
 public:
  BundleChecker(BundleLines& lines, const BundleDemand& demand)
      : lines_(lines),
        demand_(demand),
        votes_(demand.key.name, [this](int64_t index) { return asked_["index"] == Json(index) ? asked_ : Json(); }) {}

  Result<Json> run() {
    const Result<void> checked = check();
    if (!checked && checked.error().kind != Error::Kind::invalid) return Failure(checked.error());
    Json result = Json::object({{"ok", checked.has_value()}, {"key", demand_.key.text()}});
    if (!checked) return result.set("problem", problem_).set("message", checked.error().message);
    result.set("first", first_["index"]).set("last", last_["index"]).set("records", tree_.size() - first_index());
    result.set("after", first_index() == 0 ? Json() : first_["time"]).set("before", last_["time"]);
    result.set("checkpoint_size", head_.size).set("rotations", keys_.terms().size() - 1).set("witnessed", witnessed_);
    result.set("votes", votes_.count());
    result.set("roster_complete", first_index() == 0).set("earlier_roster_records", earlier_roster_);
    result.set("alarms", alarms_);
    result.set("payloads", payloads_).set("policies", json_array(policies_, [](const auto& one) {
                                            return one.second;
                                          }));
    return since_ ? result.set("since", since_->size) : result;
  }

 private:
  template <typename... Args>
  Failure fail(std::string_view problem, fmt::format_string<Args...> format, Args&&... args) {
    problem_ = problem;
    return invalid(format, std::forward<Args>(args)...);
  }

  int64_t first_index() const { return first_["index"].integer(); }
  bool at(std::string_view word) const { return lines_.word() == word; }

  Failure misplaced() {
    if (at("")) return fail("cut", "the bundle is cut short: it ends before its last line");
    return fail("bad_bundle", "line {} is damaged or out of place", lines_.number());
  }

  // The JSON of this line, which must start with `word`.
  Result<Json> take(std::string_view word) {
    if (!at(word)) return misplaced();
    const int64_t number = lines_.number();
    Result<Json> value = Json::parse(lines_.value());
    TRY(lines_.advance());
    if (value) return value;
    return at("") ? misplaced() : fail("bad_bundle", "line {} is damaged", number);
  }

  Result<void> check() {
    TRY(lines_.advance());
    if (!at(kBundleWord)) return fail("bad_bundle", "this is no bundle; `interlock audit bundle` makes one");
    if (lines_.value() != kBundleVersion) {
      return unavailable("the bundle is of the version \"{}\", and this program knows only {}; use a newer one",
                         printable(shorten(lines_.value(), 16)), kBundleVersion);
    }
    TRY(lines_.advance());
    TRY_SET(const Json claimed, take("period"));
    TRY(check_checkpoints());
    while (at("earlier")) TRY(check_earlier());
    TRY(check_edge());
    while (at("record") || at("earlier")) TRY(at("record") ? check_record() : check_earlier());
    TRY_SET(const Json proof, take("proof"));
    if (first_.is_null() || !extends(tree_.size(), tree_.root(), proof))
      return fail("bad_record",
                  "the records are not those that were signed: one at an end was altered, added or dropped");
    // Only now are the records known to be the log's, and a vote or payload that disagrees with them at fault.
    if (lesser_) return fail(lesser_->first, "{}", lesser_->second);
    TRY(check_since());
    const auto claim = [&](std::string_view end) {
      return claimed[end].is_null() ? std::nullopt : std::optional(stamp_of(claimed, end));
    };
    TRY(check_covers({claim("from"), claim("to")}));
    TRY(check_covers(demand_.period));
    if (!at("end")) return misplaced();
    if (lines_.value() != to_hex(lines_.digest()))
      return fail("bad_bundle", "the bundle was changed after it was made: its last line does not fit the others");
    TRY(lines_.advance());
    return at("") ? Result<void>() : misplaced();
  }

  bool extends(uint64_t size, const Digest& root, const Json& proof) const {
    return audit::verify_consistency(size, head_.size, root, hashes_from(proof), head_.root);
  }

  Result<audit::Checkpoint> open_checkpoint(const std::string& note, std::string_view whose) {
    Result<audit::Checkpoint> checkpoint = keys_.open(note);
    return checkpoint ? checkpoint : fail("bad_checkpoint", "{} is bad: {}", whose, checkpoint.error().message);
  }

  Result<void> check_checkpoints() {
    std::vector<audit::Rotation> rotations;
    while (at("rotation") && rotations.size() < kMaxBundleRotations) {
      TRY_SET(const Json json, take("rotation"));
      TRY_SET(rotations.emplace_back(), audit::Rotation::from_json(json));
    }
    const Result<audit::KeyHistory> keys = audit::KeyHistory::walk(demand_.key, rotations);
    if (!keys) return fail("bad_checkpoint", "{}", keys.error().message);
    keys_ = *keys;
    TRY_SET(const Json note, take("checkpoint"));
    TRY_SET(head_, open_checkpoint(note.string(), "the bundle's checkpoint"));
    if (keys_.terms().back().from > head_.size)
      return fail("bad_checkpoint", "the bundle's checkpoint is from before its last key rotation");
    std::map<std::string, Json> cosigned;
    while (at("witnessed")) TRY(check_witnessed(cosigned));
    for (const WitnessKey& witness : demand_.witnesses) {
      if (!cosigned.contains(witness.text()))
        return fail("unwitnessed", "the bundle has no cosignature of {}", witness.name);
      witnessed_.push(cosigned[witness.text()]);
    }
    if (at("since")) {
      TRY_SET(since_proof_, take("since"));
    }
    if (demand_.since.empty()) return {};
    TRY_SET(since_, open_checkpoint(demand_.since, "the checkpoint given"));
    return {};
  }

  Result<void> check_witnessed(std::map<std::string, Json>& cosigned) {
    TRY_SET(const Json json, take("witnessed"));
    const std::string& note = json["checkpoint"].string();
    TRY_SET(const audit::Checkpoint checkpoint, open_checkpoint(note, "a witnessed checkpoint"));
    if (!extends(checkpoint.size, checkpoint.root, json["proof"]))
      return fail("forked", "the log does not extend its witnessed checkpoint of {} records", checkpoint.size);
    for (const WitnessKey& witness : demand_.witnesses) {
      const Result<std::optional<Millis>> time = audit::cosigned_at(note, witness);
      if (!time) return fail("bad_cosignature", "{}", time.error().message);
      if (!*time) continue;
      cosigned[witness.text()] =
          Json::object({{"witness", witness.name}, {"size", checkpoint.size}, {"time", format_time(**time)}});
    }
    return {};
  }

  Result<void> check_earlier() {
    TRY_SET(const Json json, take("earlier"));
    const Json envelope = Json::parse(json["record"].string()).value_or(Json());
    const int64_t index = envelope["index"].integer();
    if (!audit::verify_inclusion(index, head_.size, audit::leaf_hash(json["record"].string()),
                                 hashes_from(json["proof"]), head_.root)) {
      return fail("bad_record", "record {}, from before the period, is not what was signed", index);
    }
    const std::string& kind = envelope["kind"].string();
    const bool is_of_roster = kind == "enrol" || kind == "revoke";
    // Out of their order, these would bring a revoked key back.
    const bool is_in_order = start_ ? !is_of_roster && index < *start_ : !is_of_roster || index > newest_earlier_;
    if (!is_in_order || (kind == "policy" && policies_.contains(envelope["policy"].string())))
      return fail("bad_bundle", "record {} is out of place", index);
    newest_earlier_ = std::max(newest_earlier_, index);
    if (is_of_roster) ++earlier_roster_, votes_.take(envelope);
    if (kind == "decision") requests_[envelope["approval"].string()] = envelope;
    return kind == "policy" ? check_contents(envelope) : Result<void>();
  }

  Result<void> check_edge() {
    TRY_SET(const Json json, take("edge"));
    const audit::Proof hashes = hashes_from(json["hashes"]);
    start_ = json["size"].integer();
    if (*start_ <= newest_earlier_ || std::cmp_greater_equal(*start_, head_.size))
      return fail("bad_bundle", "the bundle's records cannot start at {}", *start_);
    size_t used = 0;
    TRY_SET(tree_, audit::Frontier::load(*start_, [&](audit::Node) -> Result<Digest> {
              return used < hashes.size() ? hashes[used++] : Digest();
            }));
    note_root();
    return {};
  }

  void note_root() {
    if (since_ && since_->size == tree_.size()) root_at_since_ = tree_.root();
  }

  Result<void> check_record() {
    const Digest leaf = audit::leaf_hash(lines_.value());
    TRY_SET(Json envelope, take("record"));
    const auto index = static_cast<int64_t>(tree_.size());
    if (envelope["index"] != Json(index)) return fail("bad_record", "record {} is missing or was moved", index);
    if (!first_.is_null() && envelope["prev"].string() != to_hex(last_leaf_))
      return fail("bad_record", "record {} or {} was altered: the chain breaks between them", index - 1, index);
    last_leaf_ = leaf;
    tree_.append(leaf);
    note_root();
    if (first_.is_null()) first_ = envelope;
    check_vote(envelope);
    const std::string& kind = envelope["kind"].string();
    if (kind == "decision" && !policies_.contains(host_policy_of(envelope)))
      note_flaw("incomplete", fmt::format("the bundle lacks the policy that record {} was judged by", index));
    // Whoever still has a retired key could otherwise sign on with it, and leave the rotation out.
    if (kind == "rotate" && keys_.key_for(tree_.size()).text() != envelope["verifier_key"].string())
      note_flaw("bad_checkpoint", fmt::format("the bundle lacks the key rotation of record {}", index));
    if (kind == "alarm") ++alarms_;
    if (kind == "signoff") TRY(check_reviewed(envelope));
    last_ = std::move(envelope);
    return check_contents(last_);
  }

  Result<void> check_reviewed(const Json& signoff) {
    TRY_SET(const Json proof, take("reviewed"));
    const Digest root = to_digest(from_base64(signoff["root"].string()).value_or("")).value_or(Digest());
    if (!extends(signoff["size"].integer(), root, proof))
      note_flaw("bad_vote",
                fmt::format("the sign-off in record {} is of other records than these", signoff["index"].integer()));
    return {};
  }

  // Only the requests that are open are remembered, and the daemon limits those.
  void check_vote(const Json& envelope) {
    const std::string& request = envelope["approval"].string();
    if (envelope["kind"] == Json("decision") && envelope["verdict"] == Json("ask"))
      requests_.emplace(request, envelope);
    const auto open = requests_.find(request);
    asked_ = open != requests_.end() ? open->second : Json();
    if (const std::string flaw = votes_.take(envelope); !flaw.empty())
      note_flaw("bad_vote", fmt::format("the vote in record {} {}", envelope["index"].integer(), flaw));
    if (envelope["kind"] == Json("approval") && envelope["state"] != Json("pending")) requests_.erase(request);
  }

  // A record's payload, if it is disclosed, is on the line after it.
  Result<void> check_contents(const Json& envelope) {
    Json* policy = nullptr;
    if (envelope["kind"] == Json("policy")) {
      const Json entry = Json::object(
          {{"policy", envelope["policy"]}, {"mode", envelope["mode"]}, {"record", envelope["index"]}, {"text", false}});
      policy = &policies_.emplace(envelope["policy"].string(), entry).first->second;
    }
    if (!at("payload")) return {};
    const std::string salted = from_base64(lines_.value()).value_or("");
    ++payloads_;
    if (salted.size() < audit::kSaltSize || !audit::is_committed_to(salted, envelope["payload"].string())) {
      note_flaw("bad_payload",
                fmt::format("the payload of record {} is not what the record commits to", envelope["index"].integer()));
    } else if (policy != nullptr) {
      const Digest hash = sha256({std::string_view(salted).substr(audit::kSaltSize)});
      policy->set("text", to_hex(hash) == envelope["policy"].string());
    }
    return lines_.advance();
  }

  void note_flaw(std::string_view problem, std::string message) {
    if (!lesser_) lesser_.emplace(problem, std::move(message));
  }

  Result<void> check_since() {
    if (!since_) return {};
    if (since_->size > head_.size) {
      return fail("truncated",
                  "the checkpoint given covers {} records and the bundle's only {}: the log was cut back, "
                  "or the bundle is the older of the two",
                  since_->size, head_.size);
    }
    if (since_->size == head_.size) root_at_since_ = head_.root;
    if (!root_at_since_ && since_proof_["size"] != Json(since_->size))
      return unavailable("the bundle has no proof from the checkpoint given; ask for one made with that --since");
    if (root_at_since_ ? *root_at_since_ == since_->root : extends(since_->size, since_->root, since_proof_["proof"]))
      return {};
    return fail("forked", "the log has forked: its first {} records are not those of the checkpoint given",
                since_->size);
  }

  // Times never go back, so a record from before the period and one from after it enclose all of it.
  Result<void> check_covers(const audit::Period& period) {
    if (period.from && first_index() > 0 && stamp_of(first_) >= *period.from) {
      return fail("incomplete", "the bundle does not reach back to {}: it is complete only after {}",
                  format_time(*period.from), first_["time"].string());
    }
    if (period.to && stamp_of(last_) <= *period.to) {
      return fail("incomplete", "the bundle does not reach to {}: it is complete only before {}",
                  format_time(*period.to), last_["time"].string());
    }
    return {};
  }

  BundleLines& lines_;
  const BundleDemand& demand_;
  std::string problem_ = "bad_bundle";
  std::optional<std::pair<std::string_view, std::string>> lesser_;

  audit::KeyHistory keys_;
  audit::Checkpoint head_;
  Json witnessed_ = Json::Array();
  std::optional<audit::Checkpoint> since_;
  Json since_proof_;
  std::optional<Digest> root_at_since_;

  std::optional<int64_t> start_;
  int64_t newest_earlier_ = -1;
  audit::Frontier tree_;
  Digest last_leaf_{};
  Json first_;
  Json last_;

  audit::VoteChecker votes_;
  std::map<std::string, Json> requests_;
  Json asked_;  // the decision that the vote in hand answers
  int64_t earlier_roster_ = 0;
  std::map<std::string, Json> policies_;
  int64_t payloads_ = 0;
  int64_t alarms_ = 0;
};

}  // namespace

Result<Json> check_bundle(const std::string& path, const BundleDemand& demand) {
  TRY_SET(BundleLines lines, BundleLines::open(path));
  return BundleChecker(lines, demand).run();
}

}  // namespace interlock::review
