#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {

// Who must approve a held call. With nothing set, any one approver can.
struct Quorum {
  // So many different people, each from one of these groups if any are named.
  struct Need {
    int people = 1;
    Strings groups;

    bool admits(const Strings& member_of) const;
    bool operator==(const Need&) const = default;
  };
  // The groups of each person who has approved.
  using Voters = std::vector<Strings>;

  std::vector<Need> needs;
  bool exclude_owner = false;
  bool protected_keys = false;  // that the agent's own user could not have used

  // Both must then be met.
  void add(const Quorum& other);
  bool is_plain() const { return *this == Quorum(); }
  // The fewest who could meet it.
  int people() const;
  bool is_met_by(const Voters& voters) const;
  // Whether one more voter, of these groups, would bring it nearer.
  bool is_helped_by(const Strings& groups, const Voters& voters) const;

  // One phrase for each condition.
  Strings conditions() const;
  Json json() const;
  static Quorum from(const Json& json);

  bool operator==(const Quorum&) const = default;
};

}  // namespace interlock
