#include "engine/call/file_flow.h"

#include <fcntl.h>

#include "rules/evaluate/file_rules.h"
#include "rules/shell/syntax/overwrite.h"

namespace interlock::engine {
namespace {

using Use = rules::FileUse;

constexpr size_t kMaxOwnFiles = 64;  // of one part, that are compared with each other

// What an allowed call brings to the files that it writes.
sandbox::Labels labels_of(const Context& context, const Call& call, const Judgement& judgement) {
  const rules::Labels& brought = judgement.decision().raises;
  sandbox::Labels labels{brought.data.level, brought.untrusted.level};
  if (labels.data > 0 && labels.data < context.policy->ask_at &&
      labels.data <= rules::FileRules(context.policy, call.caller.agent, judgement.folders.places).ordinary_data()) {
    labels.data = 0;
  }
  return labels;
}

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
  std::optional<sandbox::Labels> brought;
  const auto label = [&](const std::string& path, const rules::Part& part) {
    if (!brought) brought = labels_of(context, call, judgement);
    const sandbox::Labels labels{brought->data, writes_own_text(part) ? 0 : brought->untrusted};
    if (labels.any()) file_labels[judgement.folders.host_path(path)].add(labels);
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

Result<sandbox::FileLabels> cleaned_by(Store& store, const DecisionEntry& decision, uid_t user) {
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
  if (is_write) {
    // An adapter may pass an edit off as a write, so the file must now hold just what was given.
    const ActingAs caller(user);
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
