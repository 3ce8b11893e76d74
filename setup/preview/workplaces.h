#pragma once

#include "adapters/transcripts/history.h"
#include "rules/facts/facts.h"
#include "setup/preview/named_repositories.h"

namespace interlock::preview {

// Where a session worked.
struct Workplace {
  rules::Places places;  // with no workspace if it began in a whole home folder
  std::string stand_in;  // the folder that takes the workspace's place, if that is gone
};

// The folders of a history's sessions. For each that is gone, a temporary checkout stands in while this lives.
class Workplaces {
 public:
  struct StandIn {
    NamedRepositories::Remote remote;
    std::string checkout;
  };

  // `own` has the places that are the same for every session: the user's home, and Interlock's.
  static Result<std::unique_ptr<Workplaces>> of(const transcripts::History& history, rules::Places own);
  explicit Workplaces(rules::Places own) : own_(std::move(own)) {}
  ~Workplaces();
  Workplaces(const Workplaces&) = delete;
  Workplaces& operator=(const Workplaces&) = delete;

  // That of a session which begins in `folder`.
  Workplace at(const std::string& folder) const;
  // By the folder that is gone.
  const std::map<std::string, StandIn>& stand_ins() const { return stand_ins_; }

 private:
  Result<void> stand_in_for(const std::string& folder, const Strings& files);
  std::string home_around(const std::string& folder) const;

  rules::Places own_;
  std::string scratch_;
  std::map<std::string, StandIn> stand_ins_;
};

}  // namespace interlock::preview
