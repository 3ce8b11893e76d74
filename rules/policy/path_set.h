// The globs of a rule's `reads`, `writes` or `deletes`. Matching is pure: links were looked up when the facts were.
#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules {

struct PathPattern {
  enum class Anchor { anywhere, root, workspace, home, interlock, policy, programs };
  Anchor anchor = Anchor::anywhere;
  std::string literal;  // the parts after the anchor that hold no wildcard
  Strings rest;
  // Of one that matches at any depth: the text before and after the wildcards of its last name.
  std::string head;
  std::string tail;

  // The place that its anchor stands for, and that with `literal`; empty if there is no such place.
  const std::string& start(const Places& places) const;
  std::string base(const Places& places) const;
};

class PathSet {
 public:
  Result<void> add(std::string_view glob);
  // Has <policy> stand for these files too, in what was added so far.
  void widen_policy(const Strings& files);
  bool empty() const { return included_.empty() && excluded_.empty(); }
  const std::vector<PathPattern>& included() const { return included_; }
  const std::vector<PathPattern>& excluded() const { return excluded_; }

  // For a rule that tightens: whether the use may touch a file of the set, under any of its names. With `sweeps`, a
  // search through a folder counts as touching all that is in it.
  bool may_touch(const FileUse& use, const Facts& facts, bool sweeps) const;
  // Whether anything beneath `folder` could be in the set.
  bool may_hold(const std::string& folder, const Facts& facts) const;
  // For a rule that allows: whether all that the use can touch is in the set.
  bool covers(const FileUse& use, const Facts& facts) const;

 private:
  bool excludes(std::string_view path, const Facts& facts) const;

  std::vector<PathPattern> included_;
  std::vector<PathPattern> excluded_;
};

}  // namespace interlock::rules
