#include "console/links.h"

#include "base/text/text.h"
#include "base/time/steady_time.h"

namespace interlock::console {
namespace {

constexpr size_t kMaxLinks = 256;
constexpr size_t kPassLetters = 16;
constexpr size_t kCodeLetters = 28;

}  // namespace

std::string Links::issue(Link link) {
  if (entries_.size() == kMaxLinks) entries_.pop_front();
  const std::string pass = random_id(kPassLetters);
  const std::string code = random_id(kCodeLetters);
  entries_.push_back({std::move(link), sha256({pass}), sha256({code}), steady_time() + kLasts});
  return fmt::format("/?{}#/enrol/{}", pass, code);
}

const Links::Entry* Links::live(Digest Entry::* secret, std::string_view given) const {
  const auto found = std::ranges::find(entries_, sha256({given}), secret);
  return found != entries_.end() && steady_time() < found->expires ? &*found : nullptr;
}

bool Links::has_pass(std::string_view pass) const { return live(&Entry::pass, pass) != nullptr; }

std::optional<Links::Link> Links::find(std::string_view code) const {
  const Entry* entry = live(&Entry::code, code);
  return entry != nullptr && !entry->is_taken ? std::optional(entry->link) : std::nullopt;
}

void Links::set_taken(std::string_view code, bool is_taken) {
  const auto found = std::ranges::find(entries_, sha256({code}), &Entry::code);
  if (found != entries_.end()) found->is_taken = is_taken;
}

void Links::end_those_for(const std::string& approver) {
  std::erase_if(entries_, [&](const Entry& entry) { return lower(entry.link.approver) == lower(approver); });
}

void Links::use_up(std::string_view code) {
  std::erase_if(entries_, [used = sha256({code})](const Entry& entry) { return entry.code == used; });
}

}  // namespace interlock::console
