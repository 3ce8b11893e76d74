#include "adapters/mcp/message.h"

#include <set>

#include "base/text/text.h"

namespace interlock::mcp {
namespace {

using Kind = Message::Kind;

// Enough of a message that cannot be read to tell whoever waits for it.
constexpr size_t kMaxOutlinedBytes = 1024;

// Go's JSON reader takes "Name" for "name", and even the long s and the Kelvin sign for s and k.
std::string folded(std::string_view key) {
  std::string text;
  for (const char c : key) {
    text += lower(c);
    for (const auto& [odd, plain] : {std::pair<std::string_view, char>("\u017f", 's'), {"\u212a", 'k'}}) {
      if (c == odd.back() && text.ends_with(odd)) text.replace(text.size() - odd.size(), odd.size(), 1, plain);
    }
  }
  return text;
}

// Refuses a key that some reader would take for another one of the object, or for one of `meant`.
Result<void> check_keys(const Json& object, std::initializer_list<std::string_view> meant) {
  std::set<std::string> seen;
  for (const Json::Member& member : object.members()) {
    const std::string key = folded(member.key);
    const auto is_mistaken_for = [&](std::string_view name) { return name != member.key && lower(name) == key; };
    if (!seen.insert(key).second || std::ranges::any_of(meant, is_mistaken_for)) {
      return invalid("the key \"{}\" differs only in case from another; spell it one way", shorten(member.key, 64));
    }
  }
  return {};
}

bool is_id(const Json& id) { return id.is_string() || id.is_integer(); }

Result<void> check_shape(const Json& json, Side sender) {
  if (json.is_array()) return invalid("batches are not relayed; send one message at a time");
  if (!json.is_object()) return invalid("a message must be a JSON object");
  TRY(check_keys(json, {"id", "method", "params", "result", "error"}));
  const Json* method = json.find("method");
  const bool has_result = json.find("result") != nullptr;
  const bool has_error = !json["error"].is_null();
  if (method == nullptr ? has_result == has_error : has_result || has_error || !method->is_string()) {
    return invalid(R"(a message must have exactly one of "method" (a string), "result" and "error")");
  }
  const bool needs_id = has_result || (method != nullptr && json.find("id") != nullptr) || !json["id"].is_null();
  // Readers round other numbers, and the answer would then pass for that of another request.
  if (needs_id && !is_id(json["id"])) return invalid("\"id\" must be a string or a whole number");
  if (method == nullptr || sender == Side::server) return {};
  const Json& params = json["params"];
  if (!params.is_null() && !params.is_object()) return invalid("\"params\" must be an object");
  TRY(check_keys(params, {"name", "arguments", "uri", "inputResponses", "requestState", "taskId"}));
  TRY(check_keys(params["arguments"], {}));
  if (*method == Json("tools/call") &&
      (params["name"].string().empty() || !(params["arguments"].is_object() || params["arguments"].is_null()))) {
    return invalid(R"(tools/call needs a "name", and its "arguments" must be an object)");
  }
  return {};
}

// A server in JavaScript that cuts a string short may leave half of a surrogate pair, which clients accept.
std::string without_lone_surrogates(std::string text) {
  const auto is_half = [&](size_t at, std::string_view digits) {
    return at + 6 <= text.size() && text.compare(at, 2, "\\u") == 0 && lower(text[at + 2]) == 'd' &&
           contains(digits, lower(text[at + 3]));
  };
  for (size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at + 2)) {
    if (is_half(at, "89ab") && is_half(at + 6, "cdef")) {
      at += 6;
    } else if (is_half(at, "89abcdef")) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

MessagePtr malformed(const Json& members, int code, std::string error) {
  const bool answers = members.find("result") != nullptr || members.find("error") != nullptr;
  return std::make_shared<const Message>(
      Message{.kind = answers && members.find("method") == nullptr ? Kind::response : Kind::request,
              .id = is_id(members["id"]) || members["id"].is_number() ? members["id"] : Json(),
              .error = std::move(error),
              .error_code = code});
}

Result<Json> json_from(Side sender, const std::string& bytes) {
  if (count_json_values(bytes) > adapters::kMaxRelayedValues) {
    return invalid("the message is over the limit of {} values; send bulk data as a string",
                   adapters::kMaxRelayedValues);
  }
  if (sender == Side::client) return Json::parse(bytes);
  return Json::parse(without_lone_surrogates(bytes), adapters::kMaxRelayedDepth);
}

MessagePtr parsed(Side sender, std::string bytes) {
  Result<Json> json = json_from(sender, bytes);
  if (!json) {
    adapters::JsonOutline outline(kMaxOutlinedBytes);
    outline.add(bytes);
    return malformed(outline.members(), kNotJson, json.error().message);
  }
  if (const Result<void> shape = check_shape(*json, sender); !shape) {
    return malformed(*json, kBadRequest, shape.error().message);
  }
  // In valid JSON these are only white space, but a reader of lines would find a second message between them.
  std::ranges::replace_if(bytes, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  Message message{.id = (*json)["id"], .method = (*json)["method"].string(), .bytes = std::move(bytes)};
  if (message.id.is_null()) message.kind = Kind::notification;
  if (json->find("method") == nullptr) message.kind = Kind::response;
  message.json = std::move(*json);
  return std::make_shared<const Message>(std::move(message));
}

}  // namespace

void MessageBuffer::add(std::string_view bytes) {
  if (!overflow_ && bytes_.size() + bytes.size() > max_message_bytes(sender_)) {
    overflow_.emplace(kMaxOutlinedBytes).add(std::exchange(bytes_, {}));
  }
  if (overflow_) return overflow_->add(bytes);
  bytes_ += bytes;
}

MessagePtr MessageBuffer::take() {
  if (const auto outline = std::exchange(overflow_, {})) {
    return malformed(outline->members(), kBadRequest,
                     fmt::format("the message is over the limit of {} MiB", max_message_bytes(sender_) >> 20));
  }
  const std::string bytes = std::exchange(bytes_, {});
  const std::string_view text = trim(without_bom(bytes));
  return text.empty() ? nullptr : parsed(sender_, std::string(text));
}

MessagePtr read_message(Side sender, std::string_view bytes) {
  MessageBuffer buffer(sender);
  buffer.add(bytes);
  return buffer.take();
}

std::string error_line(const Json& id, int code, std::string_view text, Json data) {
  Json error = Json::object({{"code", code}, {"message", text}});
  if (!data.is_null()) error.set("data", std::move(data));
  return Json::object({{"jsonrpc", "2.0"}, {"id", id}, {"error", std::move(error)}}).dump();
}

}  // namespace interlock::mcp
