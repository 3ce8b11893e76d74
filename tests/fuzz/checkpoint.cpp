// Signed checkpoints and the keys for them, as a witness or a reviewer hands them in.
#include "audit/tree/checkpoint.h"

#include "base/text/text.h"
#include "model/settings/witness_key.h"
#include "tests/fuzz/targets.h"

namespace interlock::fuzz {

void checkpoint(std::string_view input) {
  using audit::Checkpoint;
  using audit::VerifierKey;
  static const audit::Signer signer("log.example/fuzz", *SecretKey::from(std::string(32, 'k')));
  static const Checkpoint signed_one{signer.verifier().name, 7, sha256({"root"})};
  static const std::string note = signer.sign(signed_one.size, signed_one.root);

  // Alone, and added to a real note at each end and inside its text.
  const std::string text(input);
  const size_t blank = note.find("\n\n") + 1;
  for (const std::string& tried :
       {text, audit::tidy_note(text), note + text, text + note, note.substr(0, blank) + text + note.substr(blank)}) {
    const Result<Checkpoint> opened = Checkpoint::open(tried, signer.verifier());
    require(!opened || *opened == signed_one, "only what was signed opens");
    require(opened || printable(opened.error().message) == opened.error().message, "an error is printable");
    if (const Result<Checkpoint> said = Checkpoint::parse_unverified(tried)) {
      require(tried.starts_with(fmt::format("{}\n{}\n{}\n", said->origin, said->size, to_base64(bytes_of(said->root)))),
              "a checkpoint has one spelling");
      require(audit::signature_lines(tried).ends_with('\n'), "a note ends in signatures");
    }
  }
  if (const Result<VerifierKey> key = VerifierKey::parse(input)) {
    require(must(VerifierKey::parse(key->text()), "a key's text parses") == *key, "a key is read back the same");
  }
  if (const Result<audit::Signer> secret = audit::Signer::parse(input)) {
    require(must(audit::Signer::parse(secret->secret_text()), "a signing key's text parses").verifier() ==
                secret->verifier(),
            "a signing key is read back the same");
  }
  if (const Result<WitnessKey> key = WitnessKey::parse(input)) {
    require(must(WitnessKey::parse(key->text()), "a witness's key parses").text() == key->text(),
            "a witness's key is read back the same");
  }
}

}  // namespace interlock::fuzz
