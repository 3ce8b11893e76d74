// What records are found and counted by. Filters, counts and the index all read a record through these, so they agree.
#pragma once

#include "model/records/record.h"

namespace interlock::audit {

struct Facet {
  enum class Kind {
    field,    // an envelope's field, or any item of it, as it is
    number,   // the score
    time,     // for counting alone
    payload,  // a host, a file or a principal
  };
  std::string_view name;
  Kind kind = Kind::field;
  Strings (*read)(const record::Record& record, const Json& payload) = nullptr;

  // Its first digits stand for it, as they do wherever it is shown.
  bool is_hash() const { return name == "policy"; }
  bool needs_payload() const { return kind == Kind::payload; }
  // As the command line spells it.
  std::string option() const;
};

const std::vector<Facet>& facets();
const Facet* find_facet(std::string_view name);

// Without repeats. A destination is HOST:PORT, a mail address or a name, in lower case.
Strings values_of(const Facet& facet, const record::Record& record, const Json& payload);

// The same, less those that only repeat another: a call has one verdict, and is counted under its host's policy.
Strings counted_values_of(const Facet& facet, const record::Record& record, const Json& payload);

// A record's verdict, unless that would mislead: "watched" for a call that only watch mode let through, and "unjudged"
// for one that had run before it was judged. Empty if the record has no verdict.
std::string effective_verdict(const record::Record& record);

// A value that a person typed, in the form that `is_match` takes.
Result<std::string> tidy_value(const Facet& facet, std::string_view typed);
// A host stands for those beneath it too, and a file for any run of whole parts of a path.
bool is_match(const Facet& facet, std::string_view wanted, std::string_view value);
// The words that the index keeps of a payload's value. Every word of a wanted value that has no `*` is a word of each
// value that it matches.
Strings words_of(const Facet& facet, std::string_view value);

// In lower case, for any alphabet that has cases.
std::string fold_case(std::string_view text);
// Whether a string or number in the payload, or a name that the agent or its tool chose, holds `folded`.
bool has_text(const Json& payload, std::string_view folded);

}  // namespace interlock::audit
