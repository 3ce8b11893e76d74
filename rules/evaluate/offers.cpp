#include "rules/evaluate/offers.h"

#include "base/crypto/crypto.h"
#include "rules/arguments/arguments.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/assess.h"
#include "rules/evaluate/evaluate.h"
#include "rules/evaluate/project_commands.h"
#include "rules/evaluate/wording.h"
#include "rules/gather/env_files.h"

namespace interlock::rules {
namespace {

// Past these a person could not take in what they were answering.
constexpr size_t kMaxOfOneKind = 3;
constexpr size_t kMaxInOneAnswer = 6;
constexpr size_t kMaxShownVariables = 12;

Strings names_among(const Readers& readers) {
  Strings names = readers.places;
  append(names, readers.exact);
  append(names, readers.patterns);
  return names;
}

// Nothing if one of them is known only at run time. A web address stands for its host and port, as in any grant.
std::optional<Readers> as_readers(const Recipients& recipients) {
  Readers readers{.places = recipients.places};
  for (const Destination& to : recipients.destinations) {
    if (to.kind == Destination::Kind::unknown) return {};
    const std::optional<Endpoint> endpoint = to.endpoint();
    add_once(endpoint ? readers.patterns : readers.exact, endpoint ? endpoint->text() : to.text);
  }
  return readers;
}

class OfferMaker {
 public:
  OfferMaker(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session,
             const Decision& held)
      : policy_(policy),
        call_(call),
        facts_(facts),
        session_(session),
        held_(held),
        parts_(assess(policy, call, applicable_to(policy, call), facts, session)) {}

  LastingAnswers run() {
    offer_development();
    offer_source();
    offer_project();
    offer_descriptions();
    return std::move(offers_);
  }

 private:
  using Kind = LastingAnswer::Kind;

  Decision with(const LastingAnswers& more) const {
    SessionState then = session_;
    append(then.answers, more);
    return evaluate(policy_, call_, facts_, then);
  }

  bool lifts_a_hold(const LastingAnswer& answer) const { return with({answer}).holds.size() < held_.holds.size(); }

  void offer(LastingAnswer answer, const std::string& name) {
    const auto alike =
        std::ranges::count_if(offers_, [&](const LastingAnswer& other) { return other.name.starts_with(name); });
    if (std::cmp_greater_equal(alike, kMaxOfOneKind)) return;
    answer.name = alike == 0 ? name : fmt::format("{}-{}", name, alike + 1);
    offers_.push_back(std::move(answer));
  }

  void offer_development() {
    std::vector<EnvFile> files = env_files_in(facts_);
    for (const Source& source : session_.labels.sources) {
      if (!source.file.empty()) add_once(files, source.file);
    }
    LastingAnswers answers;
    for (const EnvFile& file : files) {
      if (!is_development(session_.answers, file)) answers.push_back({.kind = Kind::development, .file = file});
    }
    if (answers.empty()) return;
    // They are tried together, since of two files that each keep the label up, neither would help alone.
    const Decision then = with(answers);
    if (then.holds.size() >= held_.holds.size() && then.data.level >= held_.data.level) return;
    for (LastingAnswer& answer : answers) offer(std::move(answer), "development");
  }

  void offer_source() {
    LastingAnswer answer{.kind = Kind::source};
    for (const PartAssessment& part : parts_) {
      for (const Capability& capability : part.capabilities) {
        if (capability.egress.level >= policy_.ask_at) add_flow(capability.recipients, answer);
      }
    }
    const size_t recipients = names_among(answer.recipients).size();
    if (recipients > 0 && std::max(recipients, answer.sources.size()) <= kMaxInOneAnswer && lifts_a_hold(answer))
      offer(std::move(answer), "source");
  }

  void add_flow(const Recipients& recipients, LastingAnswer& answer) const {
    const std::optional<Readers> readers = as_readers(recipients);
    if (!readers || readers->empty()) return;
    for (const Source& source : session_.labels.all_sources()) {
      if (!can_be_shared(policy_, source) || highest_unreadable(Labels::of(source), recipients).level < policy_.ask_at)
        continue;
      add_once(answer.sources, {{source.data.level, source.data.cause, source.data.rule}, source.readers});
      answer.recipients.add(*readers);
    }
  }

  void offer_project() {
    // The answer would repeat the secret word by word, wherever grants are shown.
    if (!facts_.secrets.empty()) return;
    LastingAnswer answer{.kind = Kind::project, .data = held_.data.level};
    for (const Part& part : facts_.parts) {
      if (is_project_command(part, facts_.places) && !may_run({answer}, part, facts_.places))
        answer.commands.push_back(part.invocation);
      if (answer.commands.size() > kMaxInOneAnswer) return;
    }
    if (!answer.commands.empty() && lifts_a_hold(answer)) offer(std::move(answer), "project");
  }

  void offer_descriptions() {
    using enum LastingAnswer::Does;
    if (!parts_.front().unknown_tool || description_among(session_.answers) != nullptr) return;
    const ToolDefinition& definition = session_.definition;
    const auto describe = [&](LastingAnswer::Does does, const std::string& argument = "") {
      offer(
          {.kind = Kind::tool, .tool = call_.tool, .definition = definition.digest, .does = does, .argument = argument},
          fmt::format("tool-{}", codec::name_of(does)));
    };
    if (!definition.changes && !definition.destroys) {
      if (!definition.open_world) describe(reads_private);
      describe(reads_public);
      describe(reads_both);
    }
    for (const std::string& argument : arguments_naming_recipients()) describe(sends, argument);
    describe(changes);
  }

  // By their names, or because they hold addresses.
  Strings arguments_naming_recipients() const {
    Strings names;
    for (const auto& [name, value] : call_.args.members()) {
      const Strings values = argument_values(call_.args, name);
      const auto is_address = [](const std::string& text) { return !whole_addresses(text).empty(); };
      const bool is_usual = is_among(lower(name), "to *recipient* *channel* room* chat* *phone* user* dest* target*");
      if (!values.empty() && std::ranges::all_of(name, is_word_character) &&
          (is_usual || std::ranges::all_of(values, is_address)))
        names.push_back(name);
    }
    return names;
  }

  const Policy& policy_;
  const ToolCall& call_;
  const Facts& facts_;
  const SessionState& session_;
  const Decision& held_;
  std::vector<PartAssessment> parts_;
  LastingAnswers offers_;
};

std::string show_source(const Source& source) {
  const std::string whose = join(names_among(source.readers), ", ");
  const std::string how = source.data.rule.empty() ? "undescribed tools" : "the rule " + source.data.rule;
  return fmt::format("all that is read{} under {}, as by {},", whose.empty() ? "" : " from " + whose, how,
                     source.data.cause);
}

std::string show_env_file(const LastingAnswer& answer, const Places& places) {
  std::string text = show_path(answer.file.path, places) + " holds only development values, until its content changes";
  Strings shown = answer.variables;
  shown.resize(std::min(shown.size(), kMaxShownVariables));
  if (!shown.empty()) text += ". It sets " + join(shown, ", ");
  if (shown != answer.variables) text += fmt::format(" and {} more", answer.variables.size() - shown.size());
  if (!answer.looks_like.empty()) text += ". Some of it looks like a secret: " + join(answer.looks_like, ", ");
  return text;
}

std::string show_description(const LastingAnswer& answer) {
  using enum LastingAnswer::Does;
  switch (answer.does) {
    case reads_private: return "only reads private data that no stranger wrote";
    case reads_public: return "only reads public text that strangers wrote";
    case reads_both: return "only reads, and what it reads is private and may be a stranger's";
    case sends: return fmt::format("only sends, to whom its argument \"{}\" names", answer.argument);
    case changes: return "changes things, and returns nothing private";
    case unknown: break;
  }
  return "may do anything";
}

}  // namespace

LastingAnswers answers_on_offer(const Policy& policy, const ToolCall& call, const Facts& facts,
                                const SessionState& session, const Decision& held) {
  if (held.verdict != Verdict::ask || held.holds.empty()) return {};
  return OfferMaker(policy, call, facts, session, held).run();
}

std::string show_answer(const LastingAnswer& answer, const Places& places) {
  using enum LastingAnswer::Kind;
  Strings items;
  for (const Source& one : answer.sources) items.push_back(show_source(one));
  for (const Invocation& command : answer.commands) items.push_back(show_command(command, places));
  switch (answer.kind) {
    case source:
      return fmt::format("{} may go to {}", join(items, " and "), join(names_among(answer.recipients), ", "));
    case project: return join(items, " and ") + " may run, whatever the project's files then make of that";
    case development: return show_env_file(answer, places);
    case tool: return answer.tool + " " + show_description(answer);
    case unknown: break;
  }
  return "nothing";
}

std::string basis_of_grant(const Policy& policy, const ToolCall& call, const DecisionPayload& asked,
                           const LastingAnswer* answer) {
  const LastingAnswer::Kind kind = answer != nullptr ? answer->kind : LastingAnswer::Kind::unknown;
  Json basis = Json::Array();
  if (kind == LastingAnswer::Kind::development) {
    const FileUse file{.path = answer->file.path};
    for (const Rule& rule : policy.rules) {
      if (!rule.reads.empty() && rule.reads.may_touch(file, {asked.facts.places}, false)) basis.push(rule.digest);
    }
  } else if (kind == LastingAnswer::Kind::tool) {
    basis.push(is_undescribed(call, policy.rules.applicable(call)));
  } else {
    const Decision now = evaluate(policy, call, asked.facts, asked.session);
    basis = Json::Array{name_of(now.verdict), now.risk().json(), codec::write(now.holds)};
    Strings ids = now.rules;
    for (const Source& source : answer != nullptr ? answer->sources : std::vector<Source>())
      ids.push_back(source.data.rule);
    Strings digests;
    for (const Rule& rule : policy.rules) {
      if (includes(ids, rule.id)) digests.push_back(rule.digest);
    }
    sort_unique(digests);
    basis.push(digests);
  }
  return to_hex(sha256({basis.dump()}));
}

}  // namespace interlock::rules
