#include "review/export/ocsf.h"

#include "audit/search/answers.h"
#include "base/time/time.h"
#include "review/disclosure.h"

namespace interlock::review {
namespace {

// OCSF gives most things a number, and a caption that goes with it.
struct Caption {
  int id = 0;
  std::string_view name;
};

constexpr int kOtherId = 99;
constexpr Caption kBaseEvent{0, "Base Event"};
constexpr Caption kProcessActivity{1007, "Process Activity"};
constexpr Caption kEventLogActivity{1008, "Event Log Activity"};
constexpr Caption kDetectionFinding{2004, "Detection Finding"};
constexpr Caption kEntityManagement{3004, "Entity Management"};
constexpr Caption kNetworkActivity{4001, "Network Activity"};
constexpr Caption kApiActivity{6003, "API Activity"};
constexpr Caption kInformational{1, "Informational"};
constexpr Caption kLow{2, "Low"};
constexpr Caption kMedium{3, "Medium"};
constexpr Caption kHigh{4, "High"};

class OcsfEvent {
 public:
  OcsfEvent(std::string_view origin, const Json& record, const audit::Payload& payload)
      : origin_(origin), record_(record), payload_(payload), kind_(record["kind"].string()) {}

  Json build() {
    caption("severity", kInformational);
    classify();
    Json metadata = Json::object({{"version", "1.8.0"},
                                  {"product", Json::object({{"name", "Interlock"}, {"vendor_name", "Interlock"}})},
                                  {"profiles", Strings{"host", "security_control"}},
                                  {"log_name", origin_},
                                  {"uid", uid_of(record_["index"])},
                                  {"event_code", kind_},
                                  {"original_time", record_["time"]}});
    if (has("index")) metadata.set("sequence", record_["index"]);
    // All that follows from one request is joined by its id, and all else about a call by its decision.
    if (has("approval") || has("decision") || kind_ == "decision") {
      metadata.set("correlation_uid", has("approval") ? record_["approval"].string()
                                                      : uid_of(record_[has("decision") ? "decision" : "index"]));
    }
    event_.set("metadata", metadata).set("time", parse_time(text("time")).value_or(TimeSpan()).first);
    event_.set("device", Json::object({{"type_id", 0}, {"uid", origin_}}));
    if (const Json who = actor(); !who.is_null()) event_.set("actor", who);
    if (has("policy")) event_.set("policy", Json().set("uid", record_["policy"]));
    Json unmapped = record_;
    unmapped.erase("answer");
    if (payload_.erased) unmapped.set("payload_erased", true);
    if (!payload_.content.is_null()) unmapped.set("content", payload_.content);
    return event_.set("unmapped", unmapped);
  }

 private:
  bool has(std::string_view key) const { return record_.find(key) != nullptr; }
  const std::string& text(std::string_view key) const { return record_[key].string(); }
  std::string uid_of(const Json& index) const {
    return fmt::format("{}/{}", origin_, index.is_null() ? text("time") : index.dump());
  }

  void caption(const std::string& key, Caption value) { event_.set(key + "_id", value.id).set(key, value.name); }
  void status(bool succeeded) { caption("status", succeeded ? Caption{1, "Success"} : Caption{2, "Failure"}); }
  void type(Caption of_class, Caption activity) {
    event_.set("class_uid", of_class.id).set("class_name", of_class.name).set("category_uid", of_class.id / 1000);
    event_.set("activity_id", activity.id).set("activity_name", activity.name);
    event_.set("type_uid", (of_class.id * 100) + activity.id);
  }

  Json actor() const {
    const std::string& person = text(has("by") ? "by" : "approver");
    if (!person.empty()) return Json().set("user", Json().set("name", person));
    if (!has("session")) return {};
    return Json::object({{"app_name", record_["agent"]},
                         {"session", Json().set("uid", record_["session"])},
                         {"user", Json().set("uid", record_["user"].dump())}});
  }

  void classify() {
    if (kind_ == "decision") return call();
    if (kind_ == "approval") return answer();
    if (kind_ == "outcome") return command();
    if (kind_ == "connection") return connection();
    if (kind_ == "alarm") return finding("A witness disagrees with the log", kHigh);
    if (kind_ == "failed_verification") return finding(text("problem"), kHigh);
    if (kind_ == "alarm_cleared") return entity({3, "Update"}, "Alarm", uid_of(record_["alarm"]));
    if (kind_ == "planted") return finding("A command wrote files that would run later", kMedium);
    if (kind_ == "start") return log_activity({6, "Start"});
    if (kind_ == "stop") return log_activity({7, "Stop"});
    if (kind_ == "access") return log_activity({3, "Export"});
    if (kind_.starts_with("erase")) return status(kind_ != "erase_refused"), log_activity({2, "Delete"});
    if (kind_ == "signoff") return log_activity({kOtherId, "Sign-off"});
    if (kind_.starts_with("policy")) return status(kind_ == "policy"), entity({3, "Update"}, "Policy", text("policy"));
    if (kind_ == "enrol") return entity({6, "Enroll"}, "Approver", text("approver"));
    if (kind_ == "revoke") return entity({7, "Unenroll"}, "Approver", text("approver"));
    if (kind_ == "rotate") return entity({3, "Update"}, "Signing key", text("verifier_key"));
    if (kind_ == "clear") return entity({3, "Update"}, "Session labels", text("session"));
    if (kind_ == "halt") return entity({12, "Suspend"}, "Agent", has("all") ? "*" : text("agent"));
    if (kind_ == "resume") return entity({13, "Resume"}, "Agent", has("all") ? "*" : text("agent"));
    if (kind_ == "grant") return entity(change(), "Grant", text("grant"));
    if (kind_ == "hold") return entity(change(), "Legal hold", has("hold") ? plain(record_["hold"]) : "");
    type(kBaseEvent, {kOtherId, kind_});
  }

  static std::string plain(const Json& value) { return value.is_string() ? value.string() : value.dump(); }

  Caption change() const {
    const std::string& state = text("state");
    if (state == "given" || state == "placed") return {1, "Create"};
    return state == "release_asked" ? Caption{3, "Update"} : Caption{4, "Delete"};
  }

  void api(std::string_view activity, const std::string& operation, const Json& request) {
    type(kApiActivity, {kOtherId, activity});
    event_.set("api", Json::object({{"operation", operation}, {"request", request}}));
    event_.set("src_endpoint", Json().set("uid", origin_));
  }

  void call() {
    Json request = Json().set("uid", record_["call_id"]);
    if (!payload_.content.is_null()) {
      request.set("data", payload_.content["request"]["args"]);
      event_.set("message", reason_in(payload_.content));
    }
    api("Tool call", text("tool"), request);
    event_.set("risk_score", record_["risk"]["score"]);
    if (const Json* answer = record_.find("answer")) event_.set("status_detail", audit::answer_text(*answer));
    if (record_["unjudged"].boolean()) {
      caption("action", {3, "Observed"});
      caption("severity", kMedium);
      return caption("disposition", {kOtherId, "Ran without being judged"});
    }
    if (text("verdict") == "allow") {
      caption("action", has("would") && text("would") != "allow" ? Caption{3, "Observed"} : Caption{1, "Allowed"});
      return caption("disposition", {1, "Allowed"});
    }
    const bool is_held = text("verdict") == "ask";
    caption("action", is_held ? Caption{kOtherId, "Held"} : Caption{2, "Denied"});
    caption("disposition", is_held ? Caption{14, "Delayed"} : Caption{2, "Blocked"});
    caption("severity", is_held ? kLow : kMedium);
  }

  void answer() {
    api("Approval", has("vote") ? text("vote") : text("state"), Json().set("uid", record_["approval"]));
    event_.set("status_detail", record_["state"]);
    if (has("vote"))
      caption("disposition", text("vote") == "approve" ? Caption{8, "Approved"} : Caption{25, "Rejected"});
  }

  void command() {
    type(kProcessActivity, {2, "Terminate"});
    event_.set("process", Json().set("uid", record_["call_id"])).set("status_detail", record_["outcome"]);
    if (!has("exit_code")) return caption("status", {0, "Unknown"});
    event_.set("exit_code", record_["exit_code"]);
    status(text("outcome") == "exited" && record_["exit_code"].integer() == 0);
  }

  void connection() {
    const std::string& end = text("end");
    type(kNetworkActivity, end == "closed"    ? Caption{2, "Close"}
                           : end == "cut"     ? Caption{3, "Reset"}
                           : end == "refused" ? Caption{5, "Refuse"}
                                              : Caption{4, "Fail"});
    event_.set("src_endpoint", Json().set("uid", origin_));
    event_.set("traffic",
               Json::object({{"bytes_out", record_["bytes_sent"]}, {"bytes_in", record_["bytes_received"]}}));
    if (const Json* to = payload_.content.find("to")) event_.set("dst_endpoint", Json().set("name", *to));
  }

  void finding(std::string_view title, Caption severity) {
    type(kDetectionFinding, {1, "Create"});
    caption("severity", severity);
    event_.set("finding_info", Json::object({{"uid", uid_of(record_["index"])}, {"title", title}}));
    event_.set("is_alert", true);
  }

  void log_activity(Caption activity) {
    type(kEventLogActivity, activity);
    event_.set("log_name", origin_);
    if (record_["after_crash"].boolean()) caption("severity", kMedium);
  }

  void entity(Caption activity, std::string_view what, const std::string& name) {
    type(kEntityManagement, activity);
    event_.set("entity", Json::object({{"type_id", kOtherId}, {"type", what}, {"name", name}}));
  }

  std::string_view origin_;
  const Json& record_;
  const audit::Payload& payload_;
  const std::string& kind_;
  Json event_;
};

}  // namespace

Json ocsf_event(std::string_view origin, const Json& envelope, const audit::Payload& payload) {
  return OcsfEvent(origin, envelope, payload).build();
}

}  // namespace interlock::review
