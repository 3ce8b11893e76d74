// Follows requests, votes, grants, stops and holds through the log, to tell whether each thing that went ahead had
// leave to. It shares no state and little code with the engine, so that it can catch the engine's mistakes.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "audit/read/source.h"
#include "audit/verify/votes.h"
#include "rules/facts/decision.h"

namespace interlock::review {

// Each method returns what is wrong with the record, or nothing.
class ConsentTrail {
 public:
  explicit ConsentTrail(audit::Source& source);

  // `ruled` is what the rules make of it; null if its payload is erased.
  std::string take_decision(const Json& record, const Json& payload, const rules::Decision* ruled, int threshold);
  std::string take_other(const Json& record);

 private:
  struct Request {
    std::string session;
    std::string call;  // a digest; empty if erased
    Quorum quorum;
    Json user;
    Json peer;                              // who connected, for a named agent
    std::map<std::string, Strings> voters;  // with their groups at the latest vote
  };
  struct Grant {
    Json vote;
    std::vector<rules::Hold> holds;
    std::string command;
    bool erased = false;
    int data = 0;  // the labels that it was given at
    int untrusted = 0;
  };

  std::string take_approval(const Json& record);
  std::string take_grant(const Json& record);
  std::string take_run(const Json& record);
  std::string use_approval(const Json& record, const Json& payload, const rules::Decision* ruled);
  std::string use_grants(const Json& record, const Json& payload, const rules::Decision* ruled, int threshold) const;
  std::string use_cover(const Json& record, const rules::Decision* ruled);
  Json earlier(int64_t index) { return source_.envelope(index).value_or(Json()); }

  audit::Source& source_;
  audit::VoteChecker votes_;
  std::map<std::string, Request> requests_;  // that are open
  std::map<std::string, Grant> grants_;
  std::set<int64_t> running_;      // the decisions on commands that have no outcome yet
  std::set<std::string> stopped_;  // agents; "" for all
  std::map<std::string, Json> holds_;
  std::map<int64_t, std::string> owners_;  // of the named agents, by user
  Json granting_vote_;
};

// The agent, user and session that a record names, as one text.
std::string session_of(const Json& record);

}  // namespace interlock::review
