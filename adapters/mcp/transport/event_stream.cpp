#include "adapters/mcp/transport/event_stream.h"

#include "base/text/text.h"

namespace interlock::mcp {

constexpr std::string_view kDataField = "data:";
constexpr size_t kMaxFieldBytes = 4096;

std::string StreamEvent::text(std::string_view data) const {
  std::string text;
  if (id) text += fmt::format("id: {}\n", *id);
  if (retry) text += fmt::format("retry: {}\n", *retry);
  if (!data.empty()) text += "event: message\n";
  if (!data.empty() || id) text += fmt::format("data: {}\n", data);
  return text.empty() ? ":\n\n" : text + '\n';
}

void EventReader::add(std::string_view bytes) {
  while (!bytes.empty()) {
    if (std::exchange(after_return_, false) && bytes.front() == '\n') bytes.remove_prefix(1);
    const size_t end = bytes.find_first_of("\r\n");
    add_to_line(bytes.substr(0, end));
    if (end == bytes.npos) return;
    after_return_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    end_line();
  }
}

void EventReader::add_to_line(std::string_view piece) {
  for (; !in_data_ && !piece.empty() && line_.size() < kMaxFieldBytes; piece.remove_prefix(1)) {
    line_ += piece.front();
    in_data_ = without_bom(line_) == kDataField;
  }
  if (in_data_) data_.add(piece);
}

void EventReader::end_line() {
  const std::string line = std::exchange(line_, {});
  if (std::exchange(in_data_, false)) return data_.add("\n");
  if (line.empty()) {
    event_.message = data_.take();
    if (!std::exchange(is_message_, true)) event_.message = nullptr;
    return deliver_(std::exchange(event_, {}));
  }
  const size_t colon = std::min(line.find(':'), line.size());
  const std::string_view field = without_bom(std::string_view(line).substr(0, colon));
  const std::string_view value = trim(std::string_view(line).substr(std::min(colon + 1, line.size())));
  if (field == "id") event_.id = value;
  if (field == "event") is_message_ = value.empty() || value == "message";
  if (field == "retry" && parse_count(value)) event_.retry = std::min<uint64_t>(*parse_count(value), kHour);
}

}  // namespace interlock::mcp
