#include "cli/prompt/question.h"

#include "base/crypto/crypto.h"
#include "cli/describe.h"

namespace interlock::cli {
namespace {

constexpr size_t kNumberDigits = 3;

std::vector<Response> choices_for(const adapters::ShownRequest& request) {
  using enum Response::Kind;
  std::vector<Response> choices = {{approve, "", 'a', "approve once"}, {deny, "", 'd', "deny"}};
  for (const GrantKey& grant : grant_keys(request)) choices.push_back({approve, grant.kind, grant.key, grant.label});
  if (request.view["masked"].boolean()) choices.push_back({reveal, "", 'r', "reveal"});
  return choices;
}

std::string random_digits() {
  std::string digits = random_bytes(kNumberDigits);
  for (char& digit : digits) digit = static_cast<char>('0' + static_cast<unsigned char>(digit) % 10);
  return digits;
}

}  // namespace

Question::Question(adapters::ShownRequest request, std::string heading)
    : request_(std::move(request)), choices_(choices_for(request_)) {
  view_.heading = std::move(heading);
  for (const Response& choice : choices_) view_.keys += fmt::format("{} {}, ", choice.key, choice.label);
  view_.keys += "Esc later, space/b scroll";
}

Strings Question::lines(Screen::Size size) {
  view_.details = Description().request(request_.view).lines();
  page_ = view_.lay_out({}, size);
  was_seen_whole_ = was_seen_whole_ || page_.reaches_end;
  return page_.lines;
}

std::optional<Response> Question::press(std::string_view typed) {
  if (contains(typed, '\x03')) return Response();
  if (chosen_) return confirm(typed);
  if (typed == "\x1b") return Response();
  if (typed.size() != 1) return {};
  view_.message.clear();
  if (typed == " " && !page_.reaches_end) view_.scroll += page_.height;
  if (typed == "b") view_.scroll -= std::min(view_.scroll, page_.height);
  choose(typed[0]);
  return {};
}

void Question::choose(char key) {
  const auto choice = std::ranges::find(choices_, key, &Response::key);
  if (choice == choices_.end()) return;
  if (choice->kind == Response::Kind::approve && !was_seen_whole_)
    return say("There is more below; press space to see all of it first.");
  chosen_ = *choice;
  digits_ = random_digits();
  say(fmt::format("Type {} to {}. Any other key goes back.", digits_, choice->label));
}

std::optional<Response> Question::confirm(std::string_view typed) {
  if (!digits_.starts_with(typed)) {
    chosen_.reset();
    say("Nothing was answered.");
    return {};
  }
  digits_.erase(0, typed.size());
  return digits_.empty() ? std::exchange(chosen_, {}) : std::nullopt;
}

}  // namespace interlock::cli
