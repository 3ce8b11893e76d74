#include "adapters/mcp/result_text.h"

#include <set>

#include "base/crypto/crypto.h"

namespace interlock::mcp {
namespace {

// JSON's escapes can make text six times as long.
constexpr size_t kPieceBytes = 2 << 20;
// So that a secret on the border, even a private key, is whole in one piece.
constexpr size_t kOverlapBytes = 16 << 10;
constexpr size_t kWorthRememberingBytes = 256;

class TextGatherer {
 public:
  std::string text;

  void add(std::string_view key, const Json& value) {
    if (value.is_string()) add_string(key, value.string());
    if (value.is_number()) add_line(key, value.dump());
    for (const Json& item : value.items()) add("", item);
    const bool is_media = value.find("mimeType") != nullptr;
    for (const auto& [name, inner] : value.members()) {
      if (inner.is_string() && (name == "blob" || (name == "data" && is_media))) {
        const std::string content = from_base64(inner.string()).value_or(inner.string());
        if (is_utf8(content)) add_line("", content);
        continue;
      }
      if (!inner.is_string() && !inner.is_number()) add_line(name, "");
      // A file's first line must start a line here too, since its meaning may hang on that.
      add(name == "text" || name == "content" ? std::string_view() : name, inner);
    }
  }

 private:
  // Most tools give the same text twice, as `content` and as `structuredContent`.
  void add_string(std::string_view key, std::string_view value) {
    if (!key.empty() || value.size() < kWorthRememberingBytes || seen_.insert(value).second) add_line(key, value);
  }

  void add_line(std::string_view key, std::string_view value) {
    if (!key.empty()) (text += key) += ": ";
    (text += value) += '\n';
  }

  std::set<std::string_view> seen_;
};

}  // namespace

Strings result_text_pieces(const Json& result) {
  TextGatherer gatherer;
  gatherer.add("", result);
  const std::string& text = gatherer.text;
  Strings pieces = {text.substr(0, kPieceBytes)};
  for (size_t end = kPieceBytes; end < text.size(); end += kPieceBytes - kOverlapBytes) {
    pieces.push_back(text.substr(end - kOverlapBytes, kPieceBytes));
  }
  return pieces;
}

}  // namespace interlock::mcp
