#include "rules/load/documents.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "base/text/path.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxExtendsDepth = 8;
constexpr size_t kMaxExtendedFiles = 64;

// Any list may be written as one string, so two strings do not show that they are lists.
constexpr std::string_view kListsOfStrings = "trusted packages internal folders hidden read_only workspaces leave_out";

// The source has "files", their texts by path, and "extends", where each entry of each file led.
const std::string& path_in(const Json& source, const std::string& by, const std::string& entry) {
  return source["extends"][by][entry].string();
}

}  // namespace

bool Documents::is_file(std::string_view entry) {
  return contains(entry, '/') || lower(trim(entry)).ends_with(".toml");
}

Result<Documents> Documents::read(std::string_view text, std::string_view file, const Json* recorded) {
  Documents all;
  all.recorded_ = recorded;
  all.open_ = {recorded != nullptr ? "" : resolve_path(file)};
  TRY_SET(const std::string decoded, decode_document(text, file));
  all.source_.set("text", decoded);
  TRY(all.add("", decoded, file));
  all.recorded_ = nullptr;
  return all;
}

Result<Documents> Documents::with_addition(const Json& source, std::string_view more) {
  // No file can be beneath a device.
  const std::string path = "/dev/null/policy.toml";
  const Json link = Json().set(path, path);
  Json extended = source;
  extended.set("files", Json(source["files"]).set(path, source["text"]));
  extended.set("extends", Json(source["extends"]).set(path, source["extends"][""]).set("", link));
  return read(fmt::format("extends = \"{}\"\n{}", path, more), "the addition", &extended);
}

Result<void> Documents::add(std::string path, std::string_view text, std::string_view file) {
  bytes_ += text.size();
  if (bytes_ > kMaxDocumentBytes)
    return invalid("{}:1:1: the policy and the files that it extends are over {} bytes together", file,
                   kMaxDocumentBytes);
  TRY_SET(Node node, Node::parse(text, file));
  const Document& document = documents_.emplace_back(Document{std::move(path), std::move(node)});
  for (const Node* entry : document.node.items("extends")) {
    TRY_SET(const std::string name, entry->string());
    if (is_file(name)) TRY(extend(document, *entry));
  }
  settings_.merge(document.node, kListsOfStrings);
  return {};
}

Result<std::string> Documents::locate(const Document& by, const std::string& entry) const {
  if (recorded_ != nullptr) return path_in(*recorded_, by.path, entry);
  const std::string_view name = trim(entry);
  if (!lower(name).ends_with(".toml") || name.starts_with('~') || contains(name, "://") || printable(name) != name)
    return invalid(R"(name a file by its path from this one, ending in .toml, such as "./team.toml")");
  const std::string named = join_path(parent_path(open_.back()), name);
  // Rules and sandboxes keep an agent from a file, but not from every link that leads to it.
  std::string path = resolve_path(named);
  if (path != normal_path(named))
    return invalid("this leads through a link, which an agent could change; name {}", path);
  return path;
}

Result<std::string> Documents::text_of(const std::string& path) const {
  if (recorded_ != nullptr) {
    const Json& text = (*recorded_)["files"][path];
    if (!text.is_string()) return invalid("the text of this file was not recorded");
    return text.string();
  }
  // Opening a pipe would wait for ever.
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return invalid("{} is no ordinary file", path);
  if (!is_utf8(path)) return invalid("the path {} is not UTF-8; rename it", path);
  TRY_SET(const std::string bytes, read_file(path, kMaxDocumentBytes));
  return decode_document(bytes, path);
}

Result<void> Documents::extend(const Document& by, const Node& entry) {
  const std::string name = entry.json().string();
  const Result<std::string> link = locate(by, name);
  if (!link) return entry.error(link.error().message);
  const std::string& path = *link;
  source_.set("extends", Json(source_["extends"]).set(by.path, Json(source_["extends"][by.path]).set(name, path)));
  if (includes(open_, path) && !path.empty())
    return entry.error(fmt::format("these files extend each other in a circle: {}, {}", join(open_, ", "), path));
  if (source_["files"].find(path) != nullptr) return {};
  const size_t spare = recorded_ != nullptr ? 1 : 0;  // for an addition
  if (open_.size() > kMaxExtendsDepth + spare)
    return entry.error(
        fmt::format("files extend each other more than {} deep; list some side by side", kMaxExtendsDepth));
  if (documents_.size() > kMaxExtendedFiles + spare)
    return entry.error(fmt::format("the policy extends more than {} files; join some", kMaxExtendedFiles));
  const Result<std::string> text = text_of(path);
  if (!text) return entry.error(text.error().message);
  source_.set("files", Json(source_["files"]).set(path, *text));
  open_.push_back(path);
  TRY(add(path, *text, path));
  open_.pop_back();
  return {};
}

const Documents::Document& Documents::extended(const Document& by, const std::string& entry) const {
  return *std::ranges::find(documents_, path_in(source_, by.path, entry), &Document::path);
}

Strings Documents::paths() const {
  Strings paths;
  for (const Json::Member& file : source_["files"].members()) paths.push_back(file.key);
  return paths;
}

}  // namespace interlock::rules
