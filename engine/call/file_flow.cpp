#include "engine/call/file_flow.h"

#include <fcntl.h>

#include "engine/sessions/session_writes.h"
#include "rules/shell/syntax/overwrite.h"

namespace interlock::engine {
namespace {

using Use = rules::FileUse;

constexpr size_t kMaxOwnFiles = 64;  // of one part, that are compared with each other

// As `chmod +x FILE` and `sed -i SCRIPT FILE` do: nothing that the rest of the line fetched can get into the file.
bool writes_own_text(const rules::Part& part) {
  const auto is_other_source = [&](const Use& use) {
    const auto writes_it = [&](const Use& other) { return !other.is_read() && other.path == use.path; };
    return use.is_read() && (use.untrusted > 0 || std::ranges::none_of(part.files, writes_it));
  };
  return part.literal && part.familiar && !part.altered && part.acts.empty() && part.files.size() <= kMaxOwnFiles &&
         std::ranges::none_of(part.files, is_other_source);
}

}  // namespace

sandbox::FileLabels file_labels_from_facts(const Context& context, const Call& call, const Judgement& judgement) {
  sandbox::FileLabels file_labels;
  const rules::Places& places = judgement.folders.places;
  const PathOverlay storage = judgement.folders.overlay();
  const Folders& folders = judgement.folders;
  // A confined agent is a coding agent, whether or not its workspace is a repository.
  const bool is_write = judgement.entry.fields.tool == kWriteTool && !judgement.entry.fields.confined;
  std::optional<sandbox::Labels> brought;
  sandbox::Labels known;
  const auto label = [&](const std::string& path, const rules::Part& part) {
    if (!brought) {
      brought = above_ordinary(context.policy, call.caller.agent, places, judgement.decision().raises);
      known = labels_of_session(context.policy, call.caller.agent, places, judgement.entry.payload.session);
    }
    sandbox::Labels labels{brought->data, writes_own_text(part) ? 0 : brought->untrusted};
    const bool is_in_storage = folders.is_storage() && is_within(path, places.workspace);
    if (known.any() && (is_in_storage || (is_write && takes_session_labels(call.caller, places, path))))
      labels.add(known);
    if (!labels.any()) return;
    file_labels[folders.host_path(path)].add(labels);
    // Its tool runs on the host, which may have a folder of the same name.
    if (folders.stands_for_storage && is_folder(places.workspace)) file_labels[path].add(labels);
  };
  for (const rules::Part& part : judgement.facts().parts) {
    for (const Use& use : part.files) {
      if (use.guessed || use.action != Use::Action::write) continue;
      if (use.members) {
        for (const std::string& path : use.members->paths) label(path, part);
        continue;
      }
      if (!use.known) continue;
      // "Somewhere in this folder" would label a whole project for one installation.
      const bool is_too_wide = use.reach == Use::Reach::some || is_within(places.workspace, use.path) ||
                               is_within(places.home, use.path) ||
                               (use.reach == Use::Reach::file && is_folder(use.path));
      if (!is_too_wide) label(use.path, part);
    }
  }
  return file_labels;
}

Result<sandbox::FileLabels> cleaned_by(Store& store, const Context& context, const DecisionEntry& decision,
                                       const Caller& caller) {
  const rules::Request& request = decision.payload.request;
  const rules::Facts& facts = decision.payload.facts;
  const bool is_write = request.tool == kWriteTool;
  std::string path;
  if (is_write && !facts.parts.at(0).files.empty()) path = facts.parts[0].files[0].path;
  if (request.tool == kShellTool) path = rules::shell::overwritten_file(request.args["command"].string(), facts);
  if (path.empty()) return sandbox::FileLabels();

  TRY_SET(const sandbox::FileLabels present, store.file_labels.stored_within(path));
  const rules::Labels& brought = decision.payload.decision.raises;
  if (!present.contains(path) || brought.data.level > 0 || brought.untrusted.level > 0) return sandbox::FileLabels();
  const bool has_labelled_it =
      takes_session_labels(caller, facts.places, path) &&
      labels_of_session(context.policy, caller.agent, facts.places, decision.payload.session).any();
  if (has_labelled_it && (is_write || facts.places.workspace == kOwnWorkspace)) return sandbox::FileLabels();
  if (is_write) {
    // An adapter may pass an edit off as a write, so the file must now hold just what was given.
    const ActingAs user(caller.connected_user());
    const std::string& content = request.args["content"].string();
    const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    const Result<std::string> written = read_all(file.get(), content.size(), path);
    if (!written || *written != content) return sandbox::FileLabels();
  } else if (!facts.parts[0].familiar || !facts.parts[0].acts.empty()) {
    return sandbox::FileLabels();  // it may have read anything
  }
  return sandbox::FileLabels{{path, {}}};
}

}  // namespace interlock::engine
