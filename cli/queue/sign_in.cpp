#include "cli/queue/sign_in.h"

#include <sys/stat.h>

#include "cli/terminal.h"

namespace interlock::cli {
namespace {

constexpr size_t kMinPassphraseBytes = 8;
constexpr size_t kMaxPassphraseBytes = 4096;

}  // namespace

Parameters voter_parameters() {
  return {option("--as", "NAME", "The approver whose key signs (the one that this user is)"),
          option("--key", "FILE", "Their key, if it is not in the usual place"),
          option("--passphrase-file", "FILE", "Read the key's passphrase from here, not from the terminal")};
}

Result<KeyPlace> find_key(const Invocation& given, const std::string& parameter) {
  TRY_SET(const Json me, given.ask("whoami"));
  const std::string& own = me["name"].string();
  const std::string named = lower(given.text(parameter, own));
  const std::string name = named == lower(own) ? own : named;
  if (given.has("--key")) return KeyPlace{name, resolve_path(given.text("--key"))};
  struct stat home{};
  const bool is_own = ::stat(given.home.path.c_str(), &home) == 0 && home.st_uid == ::geteuid();
  const std::string elsewhere = fmt::format("{}/.interlock/others/{}", User::of(::geteuid()).home,
                                            to_hex(sha256({me["origin"].string()})).substr(0, 16));
  return KeyPlace{name, approvals::KeyFile::path_in(is_own ? given.home.path : elsewhere, name)};
}

Result<std::string> read_passphrase(const Invocation& given, const std::string& option, std::string_view prompt) {
  if (!given.has(option)) {
    const Result<std::string> typed = ask_unseen(prompt);
    return typed ? typed : unavailable("there is no terminal to ask for a passphrase on; give {}", option);
  }
  TRY_SET(const std::string text, read_text_file(given.text(option), kMaxPassphraseBytes));
  return text.substr(0, text.find('\n'));
}

bool wants_passphrase(const Invocation& given) { return given.has("--passphrase") || given.has("--passphrase-file"); }

Result<approvals::KeyFile> make_key_file(const Invocation& given, const SecretKey& seed) {
  if (!wants_passphrase(given)) return approvals::KeyFile::make(seed, "");
  TRY_SET(const std::string first, read_passphrase(given, "--passphrase-file", "New passphrase: "));
  if (first.size() < kMinPassphraseBytes)
    return invalid("a passphrase needs at least {} characters", kMinPassphraseBytes);
  TRY_SET(const std::string again,
          given.has("--passphrase-file") ? first : read_passphrase(given, "--passphrase-file", "Again: "));
  if (again != first) return invalid("the two passphrases differ; nothing was changed");
  return approvals::KeyFile::make(seed, first);
}

Result<adapters::Voter> sign_in(const Invocation& given) {
  TRY_SET(const KeyPlace key, find_key(given, "--as"));
  if (exists(key.path)) return unlock(given, key);
  return unavailable("{0} has no key at {1}; make one with `interlock approvers key {0}`", key.approver, key.path);
}

Result<adapters::Voter> unlock(const Invocation& given, const KeyPlace& key) {
  TRY_SET(const approvals::KeyFile file, approvals::KeyFile::read(key.path));
  const std::string prompt = fmt::format("Passphrase of {}: ", key.approver);
  TRY_SET(const std::string passphrase,
          file.has_passphrase() ? read_passphrase(given, "--passphrase-file", prompt) : "");
  TRY_SET(const SecretKey seed, file.unlock(passphrase));
  return adapters::Voter(key.approver, seed);
}

}  // namespace interlock::cli
