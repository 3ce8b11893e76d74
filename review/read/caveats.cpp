#include "review/read/caveats.h"

#include "audit/query/folders.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

bool does_more_than_it_says(const rules::Part& part) {
  return !part.familiar || part.altered || !part.opaque.empty() || includes(part.acts, rules::Act::script) ||
         !std::ranges::all_of(part.files, &rules::FileUse::known);
}

}  // namespace

Caveats::Caveats(const audit::Query& wanted, bool is_given_all)
    : is_relative_(wanted.equal.contains("file") && !wanted.equal.at("file").starts_with('/')),
      can_count_(is_given_all) {
  for (const auto& condition : wanted.equal) consider(condition.first);
  if (!wanted.text.empty()) consider("text");
}

void Caveats::take(const Record& record, const Json& payload) {
  if (const auto* read = record.as<record::Read>(); read != nullptr && read->assumed) ++partly_watched_;
  const auto* call = record.as<record::Decision>();
  if (!can_count_ || call == nullptr || (call->verdict != Verdict::allow && !call->unjudged)) return;
  if (!call->confined && std::ranges::any_of(rules::DecisionPayload::from(payload).facts.parts, does_more_than_it_says))
    ++unwatched_;
  if (!audit::folders_in(payload).empty()) ++folders_;
}

std::string Caveats::how_many(int64_t count, std::string_view one, std::string_view many) const {
  return can_count_ && count > 0 ? fmt::format(" {} {} not in this answer.", count, count == 1 ? one : many) : "";
}

Strings Caveats::sentences() const {
  Strings all;
  const std::string scripts = how_many(unwatched_, "such command is", "such commands are");
  if (facets_.contains("file")) {
    all.push_back(
        "The files that a script, an unfamiliar program or a tool used, if Interlock only checked the call and did not "
        "run it." +
        scripts);
    all.emplace_back("The files that a command used in the sandbox without naming them, unless they are private.");
    all.push_back("The opens of a command that could not all be watched, for which a `read` record has `assumed`." +
                  how_many(partly_watched_, "such record is", "such records are"));
    all.emplace_back("In records of earlier releases, an open that did not raise its session's label.");
  }
  if (is_relative_) {
    all.push_back(
        "A file of that name in a subfolder that a call read or wrote whole, if the log does not show that it is "
        "there. A full path finds every such call." +
        how_many(folders_, "call on a whole folder is", "calls on whole folders are"));
  }
  if (facets_.contains("destination"))
    all.push_back(
        "Where a script, an unfamiliar program or a tool connected, if Interlock only checked the call and did not run "
        "it." +
        scripts);
  if (facets_.contains("text"))
    all.emplace_back(
        "Output that was cut at `output_kb` or never reported, and the contents of files that no call printed.");
  if (facets_.contains("approver"))
    all.emplace_back(
        "Later calls that this person's grant let pass. Each names its grant, whose record names the person.");
  if (facets_.contains("principal")) all.emplace_back("Calls for which the agent did not say whom it acts for.");
  if (facets_.contains("deciding_rule"))
    all.emplace_back("Calls recorded by earlier releases, which name only the rules that matched.");
  all.emplace_back("Whatever an agent did without asking Interlock.");
  return all;
}

}  // namespace interlock::review
