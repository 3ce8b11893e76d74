#include "engine/undo/listing.h"

#include "audit/query/event_text.h"
#include "base/text/diff.h"
#include "engine/call/folders.h"
#include "engine/shadow/written.h"
#include "rules/evaluate/file_rules.h"
#include "rules/evaluate/wording.h"

namespace interlock::engine {
namespace {

using shadow::FileState;

// So that an answer fits in a line of the socket.
constexpr size_t kMostSteps = 1000;
constexpr size_t kMostFilesListed = 50'000;
constexpr int64_t kMostDiffBytes = 4 << 20;
constexpr int64_t kLargestDiffed = 512 << 10;
// What a line costs beside its text.
constexpr int64_t kLineBytes = 24;

// Steps in a row that have one record.
struct StepRun {
  int64_t record = 0;
  size_t first = 0;
  size_t end = 0;
};

std::vector<StepRun> runs_of(const shadow::History& history, const Listing& listing) {
  std::vector<StepRun> runs;
  for (size_t step = 0; step < history.steps().size(); ++step) {
    const int64_t record = history.steps()[step].record;
    if (listing.record.value_or(record) != record) continue;
    if (runs.empty() || runs.back().record != record || runs.back().end != step) runs.push_back({record, step});
    runs.back().end = step + 1;
  }
  return runs;
}

Result<std::string> text_of(const shadow::History& history, const FileState& state) {
  if (state.kind == FileState::Kind::link) return "a link to " + state.target + '\n';
  if (!state.is_known()) return invalid("it was still being written");
  if (!state.is_file()) return "";
  if (state.size > kLargestDiffed) return invalid("it is too large to show");
  const std::optional<std::string> content = history.content_of(state, kLargestDiffed);
  if (!content) return invalid("that version was not kept");
  if (contains(*content, '\0')) return invalid("it is not text");
  return to_utf8(*content);
}

// More counts as a secret in a file of credentials, and the session may never have read this one.
std::string masked(const ChangedSession& changed, std::string_view text, int data) {
  std::string known = changed.scanner.masked(text);
  if (data < rules::kCredentialLevel) return known;
  const SecretKey key = SecretKey::random();
  return rules::Scanner(key, rules::Scanner(key, {}).inspect(known, data).fingerprints).masked(std::string_view(known));
}

// Each side is masked whole, since a secret can be several lines long.
Result<Json> diff_of(const ChangedSession& changed, const shadow::NetChange& change, int data, int64_t& room) {
  if (room <= 0) return invalid("there is too much to show; name its path");
  TRY_SET(const std::string before, text_of(changed.history, *change.before));
  TRY_SET(const std::string after, text_of(changed.history, *change.after));
  const std::string masked_before = masked(changed, before, data);
  const std::string masked_after = masked(changed, after, data);
  if (before != after && masked_before == masked_after) return invalid("only a secret in it changed");
  return json_array(diff_lines(masked_before, masked_after), [&](const DiffLine& line) {
    room -= std::ssize(line.text) + kLineBytes;
    return Json::object({{"op", std::string(1, line.op)}, {"text", line.text}});
  });
}

// How private each file is, by its path. What a private file held stays so when it is moved, and then edited.
std::map<std::string_view, int> data_levels(const ChangedSession& changed, const rules::FileRules& file_rules) {
  std::map<std::string_view, int> of_path;
  std::map<std::string_view, int> of_content;
  for (const shadow::Change& change : changed.history.changes()) {
    const auto [known, is_new] = of_path.try_emplace(change.path);
    int& level = known->second;
    if (is_new) level = file_rules.about(shown_path(change.path, changed.workspace())).data;
    for (const FileState* state : {&change.before, &change.after}) {
      if (!state->chunks || state->size == 0) continue;
      int& held = of_content[*state->chunks];
      level = held = std::max(level, held);
    }
  }
  return of_path;
}

Json file_view(const ChangedSession& changed, const std::string& path, const shadow::NetChange& change) {
  Json view = Json::object({{"path", changed.shown(path)}, {"change", change.word()}});
  const FileState& before = *change.before;
  const FileState& after = *change.after;
  if (before.kind == after.kind && before.mode != after.mode)
    view.set("mode", fmt::format("{:o} to {:o}", before.mode, after.mode));
  codec::put_if_set(view, "folder", change.is_folder() && !before.is_file() && !after.is_file(), "not_kept",
                    !changed.history.can_undo(change));
  return view;
}

}  // namespace

Result<StepTitles> title_steps(Store& store, const ChangedSession& changed, const Listing& listing) {
  StepTitles titles;
  const std::vector<StepRun> runs = runs_of(changed.history, listing);
  for (const StepRun& run : std::span(runs).last(std::min(runs.size(), kMostSteps))) {
    const Result<Entry> entry = store.read(run.record);
    // A warden could have named any record.
    if (!entry || Caller::of(entry->record.subject()).agent_key() != changed.session.caller.agent_key() ||
        entry->record.subject().session != changed.session.caller.session) {
      continue;
    }
    const Json call = Json().set("request", Json().set("args", entry->payload["request"]["args"]));
    titles[run.record] =
        entry->record.is<record::Undo>()
            ? "undo by " + entry->record.by()
            : audit::event_text(entry->record, entry->payload.is_null() ? Json() : changed.scanner.masked(call), false,
                                rules::show_call);
  }
  TRY(store.log.append(record::Access{.by = changed.by.name,
                                      .purpose = "changes",
                                      .record = listing.record,
                                      .of_agent = changed.session.caller.agent,
                                      .of_session = changed.session.caller.session}));
  return titles;
}

Json list_changes(const ChangedSession& changed, const Context& context, const Listing& listing,
                  const StepTitles& titles) {
  const shadow::History& history = changed.history;
  const Strings wanted = changed.absolute(listing.query);
  const auto is_wanted = [&](const std::string& path) {
    return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& one) { return is_within(path, one); });
  };
  const auto is_gits = [&](const std::string& path) { return is_in_git_folder(shown_path(path, changed.workspace())); };
  const uid_t user = history.header() ? history.header()->user : changed.session.caller.host_user();
  const rules::FileRules file_rules(context.policy, changed.session.caller.agent,
                                    folders_of(context, changed.session, User::of(user), nullptr).places);
  const auto levels = listing.with_diff ? data_levels(changed, file_rules) : std::map<std::string_view, int>();
  size_t listed = 0;
  int64_t room = kMostDiffBytes;
  Json steps = Json::Array();
  for (const StepRun& run : runs_of(history, listing)) {
    const shadow::NetChanges net = shadow::net_changes(history.changes_of(run.first, run.end));
    Json files = Json::Array();
    int64_t unlisted = 0;
    for (const auto& [path, change] : net) {
      if (!is_wanted(path) || shadow::is_implied(net, path)) continue;
      if (++listed > kMostFilesListed) {
        ++unlisted;
        continue;
      }
      Json file = file_view(changed, path, change);
      // Git's own files are shown only to someone who asks for them.
      if (listing.with_diff && change.word() != "mode" && !file["folder"].boolean() &&
          (!is_gits(path) || std::ranges::any_of(wanted, is_gits))) {
        const int data = levels.at(path);
        const Result<Json> diff = data > 0 && listing.query.who.user() != user
                                      ? invalid("it is private, and shown only in its owner's terminal")
                                      : diff_of(changed, change, data, room);
        diff ? file.set("diff", *diff) : file.set("no_diff", diff.error().message);
      }
      files.push(std::move(file));
    }
    Strings left_out;
    for (const shadow::Step& step : std::span(history.steps()).subspan(run.first, run.end - run.first)) {
      for (const std::string& folder : step.left_out) {
        const auto holds = [&](const std::string& one) { return is_within(one, folder); };
        if (is_wanted(folder) || std::ranges::any_of(wanted, holds)) add_once(left_out, changed.shown(folder));
      }
    }
    if (files.items().empty() && left_out.empty() && unlisted == 0) continue;
    const shadow::Step& step = history.steps()[run.first];
    Json view = Json::object({{"record", run.record},
                              {"time", format_time(step.time / 1'000'000)},
                              {"text", titles.contains(run.record) ? titles.at(run.record) : ""},
                              {"files", std::move(files)},
                              {"left_out", left_out}});
    codec::put_if_set(view, "undo", step.is_undo, "unfinished", step.is_undo && !step.is_finished, "unlisted",
                      unlisted);
    steps.push(std::move(view));
  }
  return changed.view(listing.record.value_or(0)).set("steps", std::move(steps));
}

}  // namespace interlock::engine
