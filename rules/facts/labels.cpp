#include "rules/facts/labels.h"

namespace interlock::rules {
namespace {

// Sources of different rules stay apart, since a person may answer for one of them alone.
void add_source(std::vector<Source>& sources, const Source& more) {
  const auto stands_for = [](const Source& one, const Source& other) {
    return one.data.rule == other.data.rule && one.awaited.empty() && one.covers(other);
  };
  if (more.data.level == 0 && !more.is_strangers && more.readers.empty() && more.awaited.empty()) return;
  if (std::ranges::any_of(sources, [&](const Source& one) { return one == more || stands_for(one, more); })) return;
  std::erase_if(sources, [&](const Source& one) { return stands_for(more, one); });
  sources.push_back(more);
}

// One source that forbids all that two did. Two of one rule lose the least, and usually nothing.
void join_two(std::vector<Source>& sources) {
  auto first = std::ranges::find_if(sources, [&](const Source& one) {
    return std::ranges::count(sources, one.data.rule, [](const Source& other) { return other.data.rule; }) > 1;
  });
  const bool is_one_rule = first != sources.end();
  if (!is_one_rule) first = sources.begin();
  const auto second = std::find_if(
      first + 1, sources.end(), [&](const Source& one) { return !is_one_rule || one.data.rule == first->data.rule; });
  first->data.raise(second->data);
  if (!is_one_rule) first->data.rule.clear();
  first->readers.keep_common(second->readers);
  first->is_strangers = first->is_strangers || second->is_strangers;
  first->awaited.clear();
  first->file = {};
  sources.erase(second);
}

}  // namespace

bool Source::covers(const Source& other) const {
  if (!file.empty() && file != other.file) return false;
  return data.level >= other.data.level && (is_strangers || !other.is_strangers) && readers.are_among(other.readers);
}

Labels Labels::of(Source source) {
  Labels labels{.data = source.data.level > 0 ? source.data : Score()};
  if (source != Source{source.data}) labels.sources.push_back(std::move(source));
  return labels;
}

std::vector<Source> Labels::all_sources() const {
  std::vector<Source> all = sources;
  if (data.level > 0 && std::ranges::none_of(all, [&](const Source& one) { return one.data.level >= data.level; }))
    all.push_back({data});
  return all;
}

int Labels::unshared() const {
  int level = 0;
  for (const Source& source : all_sources()) {
    if (source.readers.empty() && source.awaited.empty() && source.file.empty())
      level = std::max(level, source.data.level);
  }
  return level;
}

bool Labels::covers(const Labels& other) const {
  const std::vector<Source> own = all_sources();
  return untrusted.level >= other.untrusted.level && std::ranges::all_of(other.all_sources(), [&](const Source& more) {
           return std::ranges::any_of(own, [&](const Source& one) { return one.awaited.empty() && one.covers(more); });
         });
}

void Labels::add(const Labels& other) {
  untrusted.raise(other.untrusted);
  if (other.data.level == 0 && other.sources.empty()) return;
  sources = all_sources();
  for (const Source& source : other.all_sources()) add_source(sources, source);
  while (sources.size() > kMaxSources) join_two(sources);
  data.raise(other.data);
  if (sources.size() == 1 && sources[0] == Source{data}) sources.clear();
}

void Labels::raise(Labels by, int64_t record) {
  by.data.record = by.untrusted.record = record;
  for (Source& source : by.sources) source.data.record = record;
  add(by);
}

Labels Labels::relayed(const std::string& cause) const {
  Labels passed{{data.level, cause}, {untrusted.level, cause}, sources};
  for (Source& source : passed.sources) {
    source.data = {source.data.level, cause, source.data.rule};
    source.awaited.clear();
    source.file = {};
  }
  return passed;
}

}  // namespace interlock::rules
