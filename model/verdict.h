#pragma once

#include <algorithm>

#include "base/json/json.h"

namespace interlock {

// In order of strictness, so that std::max gives the one that wins.
enum class Verdict { allow, ask, deny };

inline const std::vector<std::string_view>& verdict_names() {
  static const std::vector<std::string_view> names = {"allow", "ask", "deny"};
  return names;
}

inline const std::vector<std::string_view>& names_of(Verdict) { return verdict_names(); }
inline std::string_view name_of(Verdict verdict) { return verdict_names()[static_cast<size_t>(verdict)]; }

// The four scores, each 0 to 100.
struct Risk {
  int data = 0;
  int untrusted = 0;
  int egress = 0;
  int impact = 0;

  // A leak is as strong as its weakest leg.
  int leak() const { return std::min({data, untrusted, egress}); }
  // A harmful act matters once a stranger may be steering.
  int harm() const { return std::min(untrusted, impact); }
  int score() const { return std::max(leak(), harm()); }

  Json json() const {
    return Json::object(
        {{"data", data}, {"untrusted", untrusted}, {"egress", egress}, {"impact", impact}, {"score", score()}});
  }
  bool operator==(const Risk&) const = default;
};

}  // namespace interlock
