#include "cli/queue/voter.h"

#include <sys/stat.h>

#include "base/text/saved_text.h"
#include "cli/terminal.h"
#include "model/people/vote.h"

namespace interlock::cli {
namespace {

constexpr size_t kMinPassphraseBytes = 8;
constexpr size_t kMaxPassphraseBytes = 4096;

}  // namespace

std::vector<Parameter> voter_parameters() {
  return {option("--as", "NAME", "The approver whose key signs (the one that this user is)"),
          option("--key", "FILE", "Their key, if it is not in the usual place"),
          option("--passphrase-file", "FILE", "Read the key's passphrase from here, not from the terminal")};
}

std::string key_path(const Invocation& given, const Json& me, const std::string& name) {
  if (given.has("--key")) return resolve_path(given.text("--key"));
  struct stat home{};
  const bool is_own = ::stat(given.home.path.c_str(), &home) == 0 && home.st_uid == ::geteuid();
  const std::string elsewhere = fmt::format("{}/.interlock/others/{}", User::of(::geteuid()).home,
                                            to_hex(sha256({me["origin"].string()})).substr(0, 16));
  return approvals::KeyFile::path_in(is_own ? given.home.path : elsewhere, name);
}

Result<std::string> read_passphrase(const Invocation& given, const std::string& option, std::string_view prompt) {
  if (!given.has(option)) {
    const Result<std::string> typed = ask_unseen(prompt);
    return typed ? typed : unavailable("there is no terminal to ask for a passphrase on; give {}", option);
  }
  TRY_SET(const std::string bytes, read_file(given.text(option), kMaxPassphraseBytes));
  TRY_SET(const std::string text, decode_saved(bytes));
  return text.substr(0, text.find('\n'));
}

Result<std::string> new_passphrase(const Invocation& given) {
  TRY_SET(std::string first, read_passphrase(given, "--passphrase-file", "New passphrase: "));
  if (first.size() < kMinPassphraseBytes)
    return invalid("a passphrase needs at least {} characters", kMinPassphraseBytes);
  TRY_SET(const std::string again,
          given.has("--passphrase-file") ? first : read_passphrase(given, "--passphrase-file", "Again: "));
  if (again != first) return invalid("the two passphrases differ; nothing was changed");
  return first;
}

Result<Voter> Voter::sign_in(const Invocation& given) {
  TRY_SET(const Json me, ask_daemon(given.home, "whoami"));
  const bool is_me = !given.has("--as") || lower(given.text("--as")) == lower(me["name"].string());
  const std::string name = is_me ? me["name"].string() : lower(given.text("--as"));
  const std::string path = key_path(given, me, name);
  if (!exists(path))
    return unavailable("{0} has no key at {1}; make one with `interlock approvers key {0}`", name, path);
  return unlock(given, name, path);
}

Result<Voter> Voter::unlock(const Invocation& given, const std::string& name, const std::string& path) {
  TRY_SET(const approvals::KeyFile file, approvals::KeyFile::read(path));
  TRY_SET(const std::string passphrase,
          file.has_passphrase() ? read_passphrase(given, "--passphrase-file", fmt::format("Passphrase of {}: ", name))
                                : "");
  TRY_SET(const SecretKey seed, file.unlock(passphrase));
  return Voter(name, seed);
}

Json Voter::sign(std::string_view statement, Json params) const {
  return params.set("key", public_key()).set("signature", to_base64(key_.sign(statement)));
}

Json Voter::vote(const Json& shown, bool approve, const Json& grant) const {
  Json params = sign(Vote{name_, approve, grant}.statement(shown["ballot"]), Json::object({{"id", shown["id"]}}));
  return grant.is_null() ? params : params.set("grant", grant);
}

Json grant_until(std::string_view kind, std::string_view scope, Millis until) {
  return Json::object({{"kind", kind}, {"scope", scope}, {"until", format_time(until)}});
}

std::string outcome_of_vote(const Json& cast) {
  const std::string& id = cast["approval"].string();
  if (cast["state"] == Json("denied")) return fmt::format("Denied {}.", id);
  if (cast["state"] == Json("pending"))
    return fmt::format("Recorded. {} needs more approvals; it has {}.", id, cast["voters"].items().size());
  if (cast["grant"].is_null()) return fmt::format("Approved {}. The call runs once, when the agent repeats it.", id);
  return fmt::format("Approved {0}, with the grant {1}. `interlock grants revoke {1}` ends that.", id,
                     cast["grant"].string());
}

}  // namespace interlock::cli
