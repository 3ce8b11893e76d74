// What an answer cannot see. Reading every record proves that none was left out, and not that all was recorded.
#pragma once

#include "audit/query/query.h"
#include "review/read/task.h"

namespace interlock::review {

class Caveats {
 public:
  // The calls that they concern can be counted only if it `is_given_all` that do not match.
  Caveats(const audit::Query& wanted, bool is_given_all);

  // The answer depends on this facet too, as a count by it does.
  void consider(std::string_view facet) { facets_.emplace(facet); }
  // A record that does not match, by its payload.
  void take(const Record& record, const Json& payload);

  // Sentences. The last holds for any answer.
  Strings sentences() const;

 private:
  std::string how_many(int64_t count, std::string_view one, std::string_view many) const;

  std::set<std::string, std::less<>> facets_;
  bool is_relative_ = false;  // the path that is wanted
  bool can_count_;
  int64_t unwatched_ = 0;
  int64_t partly_watched_ = 0;
  int64_t folders_ = 0;
};

}  // namespace interlock::review
