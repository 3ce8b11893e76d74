// What the commands that read transcripts share.
#pragma once

#include "cli/policy/choice.h"
#include "setup/preview/workplaces.h"

namespace interlock::cli {

struct Past {
  transcripts::History history;
  std::unique_ptr<preview::Workplaces> workplaces;

  // The transcripts that PATH names, or else the user's own. Fails if there is none.
  static Result<Past> open(const Invocation& given, const std::string& policy_file);
  // For each folder that is gone, what stood in for it.
  Json stand_ins() const;
  // A sentence for each thing that the figures miss or assume.
  Strings remarks(const transcripts::Gaps& gaps) const;
};

}  // namespace interlock::cli
