// One RE2 pass finds short cues, and only there does a reader look closer. Cues hold no long counted repeats, so the
// automaton stays small whatever the text.
#include "rules/secrets/detect.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <stdexcept>
#include <tuple>

#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

struct Finding {
  Secret secret;
  Evidence evidence;
};

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

std::vector<Reader> all_readers() {
  std::vector<Reader> readers = token_readers();
  append(readers, named_readers());
  append(readers, number_readers());
  return readers;
}

std::string any_cue(const std::vector<Reader>& readers) {
  Strings cues;
  for (const Reader& reader : readers) cues.emplace_back(reader.cue);
  return join(cues, "|");
}

RE2::Options options() {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_log_errors(false);
  options.set_longest_match(true);
  options.set_max_mem(32 << 20);
  return options;
}

class Detector {
 public:
  Detector() : readers_(all_readers()), any_cue_(any_cue(readers_), options()), each_cue_(options(), RE2::ANCHOR_BOTH) {
    for (const Reader& reader : readers_) each_cue_.Add(piece(reader.cue), nullptr);
    // A detector that found nothing would let every secret through.
    if (!any_cue_.ok() || !each_cue_.Compile()) throw std::logic_error("the secret patterns do not compile");
  }

  std::vector<Finding> scan(std::string_view text, bool in_credentials) const {
    std::vector<Finding> findings;
    std::vector<size_t> examined(readers_.size());
    std::vector<int> matched;
    re2::StringPiece hit;
    for (size_t at = 0; at < text.size() && any_cue_.Match(piece(text), at, text.size(), RE2::UNANCHORED, &hit, 1);) {
      const auto begin = static_cast<size_t>(hit.data() - text.data());
      at = begin + hit.size();
      if (!each_cue_.Match(hit, &matched)) throw std::logic_error("a secret pattern matched and then did not");
      for (const int index : matched) {
        if (begin < examined[index]) continue;
        Reading reading = readers_[index].read({text, begin, at, in_credentials});
        examined[index] = reading.examined;
        if (reading.secret) findings.push_back({std::move(*reading.secret), readers_[index].evidence});
      }
    }
    return findings;
  }

 private:
  std::vector<Reader> readers_;
  RE2 any_cue_;
  RE2::Set each_cue_;  // tells whose cue a hit is, without the capture groups that would take RE2 off its DFA
};

const Detector& detector() {
  static const Detector instance;
  return instance;
}

// By start, then the longer first. The kind settles ties, so that the same text always gives the same answer.
std::tuple<size_t, size_t, std::string_view> place(const Secret& secret) {
  return {secret.begin, SIZE_MAX - secret.end, secret.kind};
}

std::vector<Secret> without_overlaps(std::vector<Finding> findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) { return place(finding.secret); });
  std::vector<Secret> secrets;
  Evidence last_evidence = Evidence::randomness;
  for (Finding& finding : findings) {
    if (!secrets.empty() && finding.secret.begin < secrets.back().end) {
      if (finding.evidence <= last_evidence) continue;
      secrets.pop_back();
    }
    secrets.push_back(std::move(finding.secret));
    last_evidence = finding.evidence;
  }
  return secrets;
}

}  // namespace

std::vector<Secret> find_secrets(std::string_view text) { return without_overlaps(detector().scan(text, false)); }

std::vector<Secret> find_secrets_in_credentials(std::string_view text) {
  std::vector<Finding> findings = detector().scan(text, true);
  for (Secret& secret : random_values(text)) findings.push_back({std::move(secret), Evidence::randomness});
  return without_overlaps(std::move(findings));
}

std::string mask(std::string_view text, std::vector<Secret> secrets) {
  std::ranges::sort(secrets, {}, place);
  std::string masked;
  size_t done = 0;
  for (const Secret& secret : secrets) {
    const size_t end = std::min(secret.end, text.size());
    if (secret.begin >= end) continue;
    if (secret.begin >= done) {
      masked += text.substr(done, secret.begin - done);
      masked += "[masked " + secret.kind + "]";
    }
    done = std::max(done, end);
  }
  masked += text.substr(done);
  return masked;
}

}  // namespace interlock::rules
