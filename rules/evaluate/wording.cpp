#include "rules/evaluate/wording.h"

#include <set>

#include "base/text/path.h"
#include "rules/policy/request_pattern.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxShownDestinations = 3;
constexpr size_t kMaxShownWords = 2;

// Text is cut only when it is very long: a secret that is cut in two could no longer be found and masked.
std::string clip(std::string_view text) { return shorten(text, 400); }

std::string show_file(const FileUse& use, const Places& places) {
  if (!use.known) return fmt::format("a path known only at run time ({})", clip(use.path));
  if (use.unlisted)
    return fmt::format("any file in {}, which is too large to look through", show_path(use.path, places));
  return show_path(use.path, places);
}

std::string cite(const Score& label) {
  return label.record < 0 ? label.cause + " (in this call)" : fmt::format("{} (record {})", label.cause, label.record);
}

}  // namespace

std::string show_path(const std::string& path, const Places& places) {
  if (path == places.workspace) return "the workspace";
  if (is_within(path, places.workspace) && places.workspace != "/")
    return clip(path.substr(places.workspace.size() + 1));
  if (is_within(path, places.home) && places.home != "/") return "~" + clip(path.substr(places.home.size()));
  return clip(path);
}

std::string show_destinations(const std::vector<Destination>& destinations) {
  std::set<std::string> labels;
  Strings shown;
  for (const Destination& destination : destinations) {
    const auto [label, is_new] = labels.insert(clip(destination.label()));
    if (is_new && shown.size() < kMaxShownDestinations) shown.push_back(*label);
  }
  if (labels.size() == shown.size()) return join(shown, ", ");
  return fmt::format("{} and {} more", join(shown, ", "), labels.size() - shown.size());
}

std::string show_call(const std::string& tool, const Json& args) {
  const bool is_only_a_line = tool == kShellTool && args.members().size() == 1;
  return is_only_a_line ? args["command"].string() : tool + " " + args.dump();
}

std::string Wording::subject() const {
  if (is_push(call)) return "`" + clip(call.args["command"].string()) + "`";
  if (call.is_connection()) return call.args["git"] == Json("sign") ? "the user's signing key" : "a connection";
  if (call.tool != kShellTool) return call.tool;
  if (part.program.empty()) return part.opaque.empty() && !part.files.empty() ? "a redirect" : "a shell line";
  std::string text = clip(part.program);
  for (size_t i = 0; i < std::min(part.words.size(), kMaxShownWords); ++i) {
    // Subcommands and file names help; longer words are data.
    const std::string& word = part.words[i].text;
    if (word.size() > 24 || shell_quote(word) != word || contains(word, "//")) break;
    text += " " + word;
  }
  return "`" + text + "`";
}

std::string Wording::source(const Hit& hit) const {
  if (hit.file != nullptr) return "reading " + show_file(*hit.file, places);
  if (hit.destination != nullptr && includes(part.acts, Act::connect))
    return "fetching " + clip(hit.destination->label());
  return (call.tool == kShellTool ? "running " : "calling ") + subject();
}

std::string Wording::action(const Hit& hit) const {
  static constexpr std::array kVerbs = {"read", "write", "delete", "run"};
  if (hit.file != nullptr) {
    return fmt::format("{} {}", kVerbs[static_cast<size_t>(hit.file->action)], show_file(*hit.file, places));
  }
  if (is_push(call)) return "run " + subject();
  if (is_upload(call)) return "pass the session's upload budget";
  if (const std::string request = show_request(call); !request.empty()) return "request " + clip(request);
  return (call.tool == kShellTool ? "run " : call.is_connection() ? "open " : "call ") + subject();
}

std::string history(const Score& data, const Score& untrusted) {
  Strings causes;
  if (data.level > 0) causes.push_back(cite(data));
  if (untrusted.level > 0) add_once(causes, cite(untrusted));
  return causes.empty() ? "" : " after " + join(causes, " and ");
}

}  // namespace interlock::rules
