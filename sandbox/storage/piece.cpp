#include "sandbox/storage/piece.h"

#include <climits>

#include "base/crypto/crypto.h"
#include "base/json/fields.h"
#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

const Strings kPieceKinds = {"folder", "file", "data", "end", "link", "hard_link", "left_out"};

bool leads_down(const std::string& path) {
  const auto is_name = [](std::string_view name) { return !name.empty() && name != "." && name != ".."; };
  return path.empty() ||
         (path.size() < PATH_MAX && !contains(path, '\0') && std::ranges::all_of(split(path, '/'), is_name));
}

Result<Piece> piece_from(const Json& item) {
  Fields fields(item);
  const auto kind = std::ranges::find(kPieceKinds, fields.text("kind", Fields::Need::required));
  std::optional<std::string> path = from_base64(fields.text("path", Fields::Need::optional));
  std::optional<std::string> bytes = from_base64(fields.text("bytes", Fields::Need::optional));
  Piece piece{.offset = fields.integer("offset", 0, INT64_MAX / 2).value_or(0),
              .mode = fields.integer("mode", 0, 0777).value_or(0),
              .modified = fields.integer("modified", 0, INT64_MAX).value_or(0)};
  TRY(fields.finish());
  if (kind == kPieceKinds.end()) return invalid("a piece's \"kind\" is one of {}", join(kPieceKinds, ", "));
  if (!path || !bytes) return invalid(R"(a piece's "path" and "bytes" are base64)");
  piece.kind = static_cast<Piece::Kind>(kind - kPieceKinds.begin());
  if (!leads_down(*path) || (piece.kind == Piece::Kind::hard_link && !leads_down(*bytes)))
    return invalid(R"(a piece's path must be relative, with no "." or ".." in it)");
  piece.path = std::move(*path);
  piece.bytes = std::move(*bytes);
  return piece;
}

}  // namespace

Json to_json(const Pieces& pieces) {
  return json_array(pieces, [](const Piece& piece) {
    Json item = Json::object({{"kind", kPieceKinds[static_cast<size_t>(piece.kind)]}});
    // File names need not be UTF-8.
    if (!piece.path.empty()) item.set("path", to_base64(piece.path));
    if (!piece.bytes.empty()) item.set("bytes", to_base64(piece.bytes));
    if (piece.offset != 0) item.set("offset", piece.offset);
    if (piece.mode != 0) item.set("mode", piece.mode);
    if (piece.modified != 0) item.set("modified", piece.modified);
    return item;
  });
}

Result<Pieces> pieces_from(const Json& list) {
  if (!list.is_array() || list.items().size() > kMaxPieces)
    return invalid("\"pieces\" is a list of at most {}", kMaxPieces);
  Pieces pieces;
  for (const Json& item : list.items()) {
    TRY_SET(pieces.emplace_back(), piece_from(item));
  }
  return pieces;
}

std::string path_beneath(const std::string& folder, const std::string& path) {
  return folder.empty() ? path : join_path(folder, path);
}

}  // namespace interlock::sandbox
