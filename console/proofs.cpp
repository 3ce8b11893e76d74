#include "console/proofs.h"

#include "model/people/vote.h"

namespace interlock::console {
namespace {

constexpr Millis kChallengeLasts = 5 * kMinute;
constexpr size_t kMaxSpent = 200'000;

// Authorization: Interlock KEY CHALLENGE NONCE SIGNATURE
struct Authorization {
  std::string key;
  std::string challenge;
  Millis time = 0;  // that the challenge claims
  std::string signature;
  std::string statement;
};

Result<Authorization> read_authorization(const net::HttpRequest& request) {
  const std::string header = request.header("Authorization");
  const std::vector<std::string_view> words = split(header, ' ');
  if (words.size() != 5 || words[0] != "Interlock") return invalid("the request is not signed by an enrolled browser");
  const std::optional<uint64_t> time = parse_count(split(words[2], '.').front());
  return Authorization{std::string(words[1]), std::string(words[2]), static_cast<Millis>(time.value_or(0)),
                       std::string(words[4]),
                       fmt::format("interlock console call v1\n{}\n{}\n{}\n{}\n{}", request.header("Origin"),
                                   request.head.target, words[2], words[3], request.body)};
}

}  // namespace

std::string SignedCalls::challenge(Millis now) const {
  return fmt::format("{}.{}", now, to_hex(secret_.digest(std::to_string(now))));
}

Result<std::string> SignedCalls::signer(const net::HttpRequest& request, Millis now) const {
  TRY_SET(Authorization given, read_authorization(request));
  // Compared by their hashes, so that the time taken says nothing about the right tag.
  if (given.time < std::max(forgotten_, now - kChallengeLasts) || given.time > now ||
      sha256({given.challenge}) != sha256({challenge(given.time)})) {
    return invalid("the request's challenge is stale; sign it again with a new one");
  }
  if (!is_signed_by(given.key, given.statement, given.signature)) return invalid("the request's signature is wrong");
  return std::move(given.key);
}

Result<void> SignedCalls::spend(const net::HttpRequest& request, Millis now) {
  while (!spent_.empty() && (spent_.begin()->first < now - kChallengeLasts || spent_.size() > kMaxSpent)) {
    forgotten_ = spent_.begin()->first + 1;
    spent_.erase(spent_.begin());
  }
  TRY_SET(const Authorization given, read_authorization(request));
  if (given.time < forgotten_ || !spent_.emplace(given.time, sha256({given.key, given.statement})).second) {
    return invalid("the request was made before; sign it again with a new nonce");
  }
  return {};
}

std::string page_pass_signer(std::string_view pass) {
  const std::vector<std::string_view> parts = split(pass, '.');
  const bool right = parts.size() == 2 && is_signed_by(parts[0], "interlock console page v1\n", parts[1]);
  return right ? std::string(parts[0]) : "";
}

}  // namespace interlock::console
