#include "sandbox/shadow/orders.h"

namespace interlock::sandbox::shadow {

static int64_t number_at(const Strings& fields, size_t at) {
  return at < fields.size() ? static_cast<int64_t>(parse_count(fields[at]).value_or(0)) : 0;
}

Strings PackOrder::fields() const {
  Strings all = {to_hex(key.bytes()), std::to_string(record), leaves_out ? "1" : "0"};
  all.insert(all.end(), folders.begin(), folders.end());
  return all;
}

std::optional<PackOrder> PackOrder::of(const Strings& fields) {
  const std::optional<SecretKey> secret =
      fields.size() > 3 ? SecretKey::from(from_hex(fields[0]).value_or("")) : std::nullopt;
  if (!secret) return {};
  return PackOrder{*secret, number_at(fields, 1), fields[2] == "1", {fields.begin() + 3, fields.end()}};
}

// An empty field ends each list.
Strings Mark::fields() const {
  Strings all = {std::to_string(next), std::to_string(room), std::to_string(watched_until), to_be_emptied};
  for (const Strings* list : {&written_by_others, &disarmed, &set_aside}) {
    all.insert(all.end(), list->begin(), list->end());
    all.emplace_back();
  }
  return all;
}

Mark Mark::of(const Strings& fields) {
  Mark mark{number_at(fields, 0), number_at(fields, 1), number_at(fields, 2)};
  size_t at = 3;
  if (at < fields.size()) mark.to_be_emptied = fields[at];
  for (Strings* list : {&mark.written_by_others, &mark.disarmed, &mark.set_aside}) {
    for (++at; at < fields.size() && !fields[at].empty(); ++at) list->push_back(fields[at]);
  }
  return mark;
}

}  // namespace interlock::sandbox::shadow
