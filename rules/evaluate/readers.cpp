#include "rules/evaluate/readers.h"

#include "base/text/path.h"
#include "rules/arguments/arguments.h"
#include "rules/arguments/fields.h"

namespace interlock::rules {
namespace {

Strings addresses_in(const std::string& value) {
  constexpr size_t kMaxAddressBytes = 320;
  Strings texts;
  for (Destination& one : destinations_in(value)) {
    if (one.kind != Destination::Kind::unknown && one.text.size() <= kMaxAddressBytes)
      texts.push_back(std::move(one.text));
  }
  return texts;
}

// An agent writes the arguments, and may put two customers where the rule's author expected one.
Strings addresses_in_arguments(const ToolCall& call, const std::string& path) {
  Strings found = common_values(call.args, {path}, addresses_in).value_or(Strings());
  sort_unique(found);
  return found.size() == 1 || contains(path, "[]") ? found : Strings();
}

Strings repositories_reading(const Part& part, const Hit& hit, const Places& places) {
  const Remotes& own = places.remotes;
  if (hit.file == nullptr) {
    if (own.include(part.repositories)) return own.repositories;
    return part.repositories.size() == 1 ? part.repositories : Strings();
  }
  const auto is_elsewhere = [&](const FileUse& use) {
    return use.is_read() && (!use.known || !is_within(use.path, places.workspace));
  };
  return std::ranges::any_of(part.files, is_elsewhere) ? Strings() : own.repositories;
}

}  // namespace

Source source_of(const Rule& rule, const ToolCall& call, const Part& part, const Hit& hit, const Facts& facts) {
  const ReaderList& list = rule.readers;
  Source source{.readers = {.patterns = list.patterns},
                .is_strangers = rule.scores.untrusted > 0 && list.has_addresses(),
                .awaited = list.outputs};
  for (const std::string& path : list.arguments) source.readers.add({addresses_in_arguments(call, path)});
  if (list.repository) source.readers.places = repositories_reading(part, hit, facts.places);
  for (const PlacePattern& pattern : list.places) {
    const std::string place = pattern.in(call);
    // The workspace's remotes are forks or mirrors of each other, and have one audience.
    const Remotes& own = facts.places.remotes;
    if (!place.empty()) source.readers.add({.places = own.include({place}) ? own.repositories : Strings{place}});
  }
  return source;
}

Recipients recipients_of(const Rule& rule, const ToolCall& call, const Part& part, std::vector<Destination> unvouched) {
  if (rule.audience) {
    const std::string place = rule.audience->in(call);
    if (place.empty()) return {};
    // The rule has said who sees it, so an address in the text is only text.
    std::vector<Destination> others;
    for (const std::string& name : rule.sends_to) {
      if (rule.audience->has_argument(name)) continue;
      for (const std::string& value : argument_values(call.args, name)) append(others, destinations_in(value));
    }
    return {std::move(others), {place}};
  }
  if (!rule.is_lowered_by_vouching()) return {};
  if (!part.repositories.empty() && (is_native(call) || rule.sends_to.empty())) return {.places = part.repositories};
  return {std::move(unvouched)};
}

Score highest_unreadable(const Labels& labels, const Recipients& recipients) {
  if (recipients.empty()) return labels.data;
  Score highest;
  for (const Source& source : labels.all_sources()) {
    const Readers& readers = source.readers;
    const bool is_readable =
        std::ranges::all_of(recipients.destinations, [&](const Destination& to) { return readers.include(to); }) &&
        std::ranges::all_of(recipients.places, [&](const std::string& to) { return readers.include_place(to); });
    if (!is_readable) highest.raise(source.data);
  }
  return highest;
}

Labels with_readers(Labels raises, const Json& structured) {
  for (Source& source : raises.sources) {
    if (source.awaited.empty()) continue;
    const std::optional<Strings> found = common_values(structured, source.awaited, addresses_in);
    source.readers.add(found ? Readers{*found} : Readers{.patterns = {std::string(Readers::kEveryone)}});
    source.awaited.clear();
  }
  return raises;
}

void take_readers(Labels& labels, const Decision& decision, int64_t record, const Json& structured) {
  const auto is_awaited = [](const Source& source) { return !source.awaited.empty(); };
  if (std::ranges::none_of(decision.raises.sources, is_awaited)) return;
  Labels read = with_readers(decision.raises, structured);
  Labels rest;
  for (const Source& source : labels.all_sources()) {
    if (!is_awaited(source) || source.data.record != record) rest.add(Labels::of(source));
  }
  rest.untrusted = labels.untrusted;
  rest.raise(std::move(read), record);
  labels = std::move(rest);
}

VouchingText vouching_text_of(const Decision& decision, const Json& args, const Json& output, const Json& structured) {
  VouchingText text{.asked = as_text(args), .sources = with_readers(decision.raises, structured).all_sources()};
  if (decision.vouching_fields.empty()) text.text = as_text(output);
  for (std::string path : decision.vouching_fields) {
    std::erase_if(path, [](char c) { return c == '[' || c == ']'; });
    for (const std::string& value : argument_values(structured, path)) append(text.values, addresses_in(value));
  }
  return text;
}

}  // namespace interlock::rules
