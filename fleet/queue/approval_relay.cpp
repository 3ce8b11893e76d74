#include "fleet/queue/approval_relay.h"

#include "audit/layout.h"
#include "audit/write/writer_files.h"
#include "fleet/database/schema.h"
#include "fleet/queue/sealing.h"

namespace interlock::fleet {
namespace {

// So that neither a flood of requests nor one of votes holds up the other, or the records.
constexpr int kPostedAtOnce = 20;
constexpr int kVotesAtOnce = 20;

// A browser's key only signs, and cannot open anything.
Strings readers_among(const Json& people) {
  Strings keys;
  for (const Json& person : people.items()) {
    for (const Json& key : person["keys"].items()) {
      if (includes(person["roles"].strings(), "approve") && key["kind"] == Json("terminal"))
        keys.push_back(key["key"].string());
    }
  }
  return keys;
}

}  // namespace

const Json::Array& ApprovalRelay::pending() const {
  static const Json::Array none;
  return queue_ ? queue_->requests() : none;
}

void ApprovalRelay::hear_daemon() {
  if (!queue_) {
    if (Result<LiveQueue> opened = LiveQueue::open(daemon_)) queue_.emplace(std::move(*opened));
    posted_.clear();
    is_in_doubt_ = is_in_doubt_ || queue_.has_value();
    return;
  }
  const Result<Json::Array> events = queue_->update();
  if (!events) return queue_.reset();
  for (const Json& event : *events) {
    if (event["kind"] == Json("approval")) posted_.erase(event["approval"].string());
    if (event.is_null() || event["kind"] == Json("policy")) posted_.clear();
    if (event.is_null() || event["kind"] == Json("enrol") || event["kind"] == Json("revoke")) is_in_doubt_ = true;
  }
}

// Whatever was sealed with other keys is posted again.
Result<void> ApprovalRelay::look_at_keys() {
  const Result<audit::Signer> signer = audit::read_signer(audit::signing_key_path(home_.path));
  if (!signer) return unavailable("requests cannot be posted: {}", signer.error().message);
  if (!signer_ || signer_->verifier() != signer->verifier()) posted_.clear();
  signer_ = *signer;
  if (!is_in_doubt_) return {};
  const Result<Json> people = daemon_.ask("approvers.list", Json::object());
  if (!people) return queue_.reset(), Result<void>();
  if (std::exchange(readers_, readers_among(*people)) != readers_) posted_.clear();
  return {};
}

Result<void> ApprovalRelay::step() {
  hear_daemon();
  has_more_ = false;
  if (pending().empty() && held_.empty() && (!is_in_doubt_ || !shipper_.is_connected())) return {};
  TRY_SET(Postgres* const database, shipper_.connected());
  if (is_in_doubt_)
    TRY(database->script(fmt::format("LISTEN interlock_votes_{}; SELECT interlock.sweep()", shipper_.host())));
  if (queue_) TRY(look_at_keys());
  TRY(deliver_votes(*database));
  TRY(withdraw_closed(*database));
  int left = kPostedAtOnce;
  for (const Json& request : pending()) {
    if (posted_.contains(request["id"].string())) continue;
    has_more_ = has_more_ || left == 0;
    if (left-- == 0) break;
    TRY(post(*database, request));
  }
  is_in_doubt_ = false;
  TRY_SET(const bool has_votes, database->take_notifications());
  has_more_ = has_more_ || has_votes;
  return {};
}

Result<void> ApprovalRelay::withdraw_closed(Postgres& database) {
  const std::string host = std::to_string(shipper_.host());
  Json open = Json::object();
  for (const Json& request : pending()) open.set(request["id"].string(), true);
  const auto is_closed = [&](const std::string& id) { return open.find(id) == nullptr; };
  if (!is_in_doubt_ && std::ranges::none_of(held_, is_closed)) return {};
  TRY_SET(const Table kept, database.run("SELECT interlock.keep_requests($1, $2)", {host, open.dump()}));
  held_.clear();
  for (int row = 0; row < kept.size(); ++row) held_.emplace(kept.text(row, 0));
  std::erase_if(posted_, [this](const std::string& id) { return !held_.contains(id); });
  return {};
}

Result<void> ApprovalRelay::post(Postgres& database, const Json& request) {
  const std::string& id = request["id"].string();
  Result<Json> details = daemon_.ask("approvals.show", Json().set("id", id));
  // If the daemon has gone or the request has closed, the queue is about to hear of it.
  posted_.insert(id);
  if (!details || !signer_ || (*details)["state"] != Json("pending")) return {};
  details->erase("cannot_approve");  // that was about this program's user
  const SecretKey key = SecretKey::random();
  Json readers = Json::object();
  for (const std::string& reader : readers_) {
    const std::optional<PublicKey> parsed = to_digest(from_base64(reader).value_or(""));
    if (const auto box = parsed ? seal_to(*parsed, key.bytes()) : std::nullopt) readers.set(reader, *box);
  }
  const SigningKey host(signer_->seed());
  const std::string& origin = signer_->verifier().name;
  const Json summary = Json(request).set("voters", (*details)["voters"]);
  TRY(database.run("SELECT interlock.post_request($1, $2, $3, $4, $5, $6)",
                   {std::to_string(shipper_.host()), id, request["expires"].string(), readers.dump(),
                    seal_part(key, host, {origin, id, "summary"}, summary),
                    seal_part(key, host, {origin, id, "details"}, *details)}));
  held_.insert(id);
  return {};
}

Result<void> ApprovalRelay::deliver_votes(Postgres& database) {
  const std::string host = std::to_string(shipper_.host());
  TRY_SET(const Table votes,
          database.run("SELECT id, vote FROM interlock.waiting_votes($1, $2)", {host, std::to_string(kVotesAtOnce)}));
  for (int row = 0; row < std::min(votes.size(), kVotesAtOnce); ++row) {
    TRY_SET(const Millis now, database_clock(database));
    TRY(database.run("SELECT interlock.answer_vote($1, $2, $3)",
                     {host, std::string(votes.text(row, 0)), answer_to(votes.text(row, 1), now)}));
  }
  has_more_ = has_more_ || votes.size() >= kVotesAtOnce;
  return {};
}

// Empty for what is no vote.
std::string ApprovalRelay::answer_to(std::string_view sealed, Millis now) {
  if (!signer_) return "";
  const Json letter = Json::parse(unseal_as(signer_->seed(), sealed).value_or("")).value_or(Json());
  const std::optional<SecretKey> key = SecretKey::from(from_base64(letter["answer_key"].string()).value_or(""));
  if (!key || letter["v"] != Json(1)) return "";
  // Its sender has been told by now that it failed.
  if (letter["until"].is_integer() && letter["until"].integer() < now)
    return seal_answer(*key, invalid("the vote reached its host too late, and was dropped; vote again"));
  const Json& params = letter["params"];
  // Anybody can seal a letter to this host. Without these two, the daemon would sign for this program's user.
  if (params["key"].string().empty() || params["signature"].string().empty())
    return seal_answer(*key, invalid("a vote needs its approver's key and signature"));
  return seal_answer(*key, daemon_.ask(letter["approve"].boolean() ? "approvals.approve" : "approvals.deny", params));
}

}  // namespace interlock::fleet
