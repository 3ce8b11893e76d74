#include "base/text/git_index.h"

#include "base/text/path.h"

namespace interlock {
namespace {

constexpr size_t kMaxIndexedPathBytes = 8192;

uint32_t big_endian(std::string_view bytes, size_t at, size_t size) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(at, size)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// How many bytes version 4 takes off the previous name.
size_t take_offset(std::string_view& bytes) {
  size_t value = 0;
  for (int count = 0; !bytes.empty() && count < 4; ++count) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value = value << 7 | (byte & 0x7f);
    if (byte < 0x80) break;
    ++value;
  }
  return value;
}

}  // namespace

GitIndex parse_git_index(std::string_view bytes, size_t id_bytes) {
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kStatusBytes = 40;
  constexpr uint32_t kHasMoreFlags = 0x4000;
  GitIndex index;
  if (bytes.size() < kHeaderBytes || !bytes.starts_with("DIRC")) return index;
  const bool shares_prefixes = big_endian(bytes, 4, 4) == 4;
  const uint32_t count = big_endian(bytes, 8, 4);
  bytes.remove_prefix(kHeaderBytes);
  std::string path;
  while (index.entries.size() < count && bytes.size() > kStatusBytes + id_bytes + 4) {
    const size_t fixed =
        kStatusBytes + id_bytes + ((big_endian(bytes, kStatusBytes + id_bytes, 2) & kHasMoreFlags) != 0 ? 4 : 2);
    std::string_view rest = bytes.substr(fixed);
    path.resize(shares_prefixes ? path.size() - std::min(take_offset(rest), path.size()) : 0);
    const size_t end = rest.find('\0');
    if (end == rest.npos || path.size() + end > kMaxIndexedPathBytes) break;
    path += rest.substr(0, end);
    // A command can write the index, and files are made under these names.
    if (path.empty() || normal_path('/' + path) != '/' + path) break;
    index.entries.push_back({path, big_endian(bytes, 24, 4), big_endian(bytes, 36, 4), big_endian(bytes, 8, 4),
                             bytes.substr(kStatusBytes, fixed - kStatusBytes)});
    bytes = shares_prefixes ? rest.substr(end + 1) : bytes.substr(std::min((fixed + end + 8) / 8 * 8, bytes.size()));
  }
  // A split index names the rest of itself in its first extension.
  index.is_whole = index.entries.size() == count && !bytes.starts_with("link");
  return index;
}

std::optional<GitIndex> parse_whole_git_index(std::string_view bytes) {
  for (const size_t id_bytes : {20, 32}) {
    GitIndex index = parse_git_index(bytes, id_bytes);
    // The flags end with the length of the name, which tells a wrong guess from the right one.
    const auto fits = [&](const GitIndex::Entry& entry) {
      return (big_endian(entry.staged, id_bytes, 2) & 0xfff) == std::min<size_t>(entry.path.size(), 0xfff);
    };
    if (index.is_whole && std::ranges::all_of(index.entries, fits)) return index;
  }
  return {};
}

}  // namespace interlock
