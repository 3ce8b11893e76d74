#include "api/operator/request.h"

namespace interlock::api {

constexpr size_t kMaxNoteBytes = 2000;

std::string OperatorRequest::note(std::string_view key) {
  std::string text = fields.text(key, optional);
  if (text.size() > kMaxNoteBytes) fields.reject(fmt::format("\"{}\" is over {} bytes", key, kMaxNoteBytes));
  return text;
}

int64_t OperatorRequest::index(std::string_view key) {
  fields.any(key, required);
  return fields.integer(key, 0, kLastIndex).value_or(0);
}

// What is signed has one spelling.
std::string OperatorRequest::exact_time(std::string_view key) {
  std::string text = fields.name(key, required);
  const Result<TimeSpan> time = parse_time(text);
  if (!time || time->first < 0 || format_time(time->first) != text)
    fields.reject(fmt::format("write \"{}\" as in 2026-03-01T14:30:00.000Z", key));
  return text;
}

engine::SessionName OperatorRequest::session() {
  return {fields.name("session", required), fields.name("agent", optional), fields.integer("user", 0, UINT32_MAX)};
}

std::function<Result<AgentId>(Store&)> OperatorRequest::agent() {
  const std::string name = fields.name("agent", optional);
  return [name, user = fields.integer("user", 0, UINT32_MAX - 1)](Store& store) {
    return store.agents.find(name.empty() ? std::string(kDefaultAgent) : name, user);
  };
}

void call(const OperatorMethod& method, OperatorRequest request) {
  if (const Result<void> taken = method(request); !taken) request.reply(Failure(taken.error()));
}

net::Methods on_socket(engine::OperatorApi& api, const OperatorMethods& methods) {
  net::Methods served;
  for (const auto& entry : methods) {
    served[entry.first] = [&api, method = entry.second](const Json& params, const std::shared_ptr<net::Peer>& peer,
                                                        const Reply<Json>& reply) {
      call(method, {api, params, Principal::local_user(peer->user()), peer, reply});
    };
  }
  return served;
}

}  // namespace interlock::api
