#include "cli/prompt/prompter.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <csignal>

#include "base/os/process.h"

namespace interlock::cli {
namespace {

// After "later", so that a command that is held again and again can still be typed to, or interrupted.
constexpr Millis kRespite = 2 * kSecond;
constexpr size_t kMaxKeyFileBytes = 64 << 10;

// Two made-up words that follow from the key's file, which no sandbox can read. They stay the same from run to run,
// since a sandbox could write over the line that announced new ones.
std::string mark_of(std::string_view key_file) {
  constexpr std::string_view kConsonants = "bdfghjklmnprstvz";
  constexpr std::string_view kVowels = "aeiou";
  const auto digest = sha256({"interlock prompt mark\n", key_file});
  std::string mark;
  for (size_t i = 0; i < 8; ++i) {
    const std::string_view letters = i % 2 == 0 ? kConsonants : kVowels;
    mark += letters[static_cast<unsigned char>(digest[i]) % letters.size()];
  }
  return mark.insert(4, "-");
}

// What has been written to a pipe may still reach the terminal, later, and draw over the prompt.
bool is_output_piped() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) != 0 || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

bool has_input(const Fd& source) {
  pollfd input{source.get(), POLLIN, 0};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace

Prompter::Prompter(const Invocation& given, bool is_wanted) : given_(given) {
  if (is_wanted && ::tcgetpgrp(STDERR_FILENO) > 0 && environment_variable("TERM") != "dumb")
    terminal_ = Fd(::open("/dev/tty", O_RDWR | O_CLOEXEC));
}

bool Prompter::can_ask() {
  if (!terminal_ || ::tcgetpgrp(terminal_.get()) != ::getpgrp()) return false;
  if (key_) return true;
  const Result<KeyPlace> place = find_key(given_, "--as");
  const Result<approvals::KeyFile> file = place ? approvals::KeyFile::read(place->path) : Failure(place.error());
  if (!file) return false;
  key_ = {*place, file->has_passphrase(), mark_of(read_file(place->path, kMaxKeyFileBytes).value_or(""))};
  return true;
}

Result<void> Prompter::unlock_key() {
  if (voter_) return {};
  // Other programs of this user must not find the key in our memory.
  if (key_->has_passphrase) ::prctl(PR_SET_DUMPABLE, 0);
  TRY_SET(voter_, unlock(given_, key_->place));
  return {};
}

void Prompter::introduce() {
  if (is_output_piped() || !can_ask()) return;
  if (key_->has_passphrase && !given_.has("--passphrase-file"))
    complain("to answer held calls here, unlock your key now, or else press Enter. It is never asked for later");
  if (const Result<void> unlocked = unlock_key(); !unlocked)
    return complain("{}; answer held calls with `interlock approvals watch`", unlocked.error().message);
  complain("held calls are asked about here. A prompt without the mark [{}] is not Interlock's", key_->mark);
}

void Prompter::ask(const std::string& request, Millis deadline) {
  if (wall_clock() >= deadline || !can_ask()) return;
  // One of these takes its course once the terminal has been put back.
  sigset_t endings{};
  sigset_t before{};
  for (const int number : {SIGTERM, SIGHUP, SIGINT, SIGQUIT}) ::sigaddset(&endings, number);
  ::sigprocmask(SIG_BLOCK, &endings, &before);
  const Fd signals(::signalfd(-1, &endings, SFD_CLOEXEC));
  waiting_ = {request};
  quiet_until_ = 0;
  for (step(); is_up() && wall_clock() < deadline && !has_input(signals); step()) {
    std::array<pollfd, 2> awaited = sources();
    ::poll(awaited.data(), awaited.size(), kTickMillis);
  }
  close();
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
}

bool Prompter::enqueue(const std::string& request) {
  if (is_output_piped() || !can_ask()) return false;
  const bool needs_typing = !voter_ && key_->has_passphrase && !given_.has("--passphrase-file");
  if (needs_typing || !unlock_key()) return false;
  const bool is_shown = question_ && question_->request().id == request;
  if (!is_shown && std::ranges::find(waiting_, request) == waiting_.end()) waiting_.push_back(request);
  return true;
}

std::array<pollfd, 2> Prompter::sources() const {
  return {{{is_up() ? terminal_.get() : -1, POLLIN, 0}, {queue_ ? queue_->descriptor() : -1, POLLIN, 0}}};
}

void Prompter::step() {
  if (question_ && has_input(terminal_)) read_keys();
  if (question_ && !(queue_->update() && is_pending(question_->request().id))) question_.reset();
  if (!question_ && monotonic_clock() >= quiet_until_) show_next();
  if (!question_) {
    screen_.reset();
    queue_.reset();
    source_.reset();
    return;
  }
  if (!screen_) screen_.emplace(terminal_.get(), terminal_.get(), state_.set_aside(), state_.bring_back());
  screen_->draw(question_->lines(Screen::size(terminal_.get())));
}

void Prompter::close() {
  if (question_) unanswered_.push_back(question_->request().id);
  unanswered_.insert(unanswered_.end(), waiting_.begin(), waiting_.end());
  waiting_.clear();
  question_.reset();
  step();
}

bool Prompter::is_pending(const std::string& request) const {
  const auto found = std::ranges::find(queue_->requests(), request, &adapters::PendingRequest::id);
  return found != queue_->requests().end() && parse_time(found->expires).value_or(TimeSpan()).first > wall_clock();
}

void Prompter::show_next() {
  if (waiting_.empty()) return;
  // Afresh, since news of the latest request may still be on its way.
  queue_.emplace(source_.emplace(given_.home));
  const bool is_open = queue_->open().has_value();
  for (; !question_ && !waiting_.empty(); waiting_.pop_front()) {
    if (is_open && !is_pending(waiting_.front())) continue;
    if (is_open) show(waiting_.front(), false);
    if (!question_) unanswered_.push_back(waiting_.front());
  }
}

void Prompter::show(const std::string& request, bool reveal) {
  Result<adapters::ShownRequest> shown = source_->show(request, reveal);
  if (!shown && question_) question_->say(shown.error().message);
  if (!shown) return;
  question_.emplace(std::move(*shown),
                    fmt::format("Interlock [{}] holds this call; answering as {}", key_->mark, key_->place.approver));
}

void Prompter::read_keys() {
  std::string typed(4096, '\0');
  typed.resize(std::max<ssize_t>(::read(terminal_.get(), typed.data(), typed.size()), 0));
  const std::optional<Response> choice = typed.empty() ? Response() : question_->press(typed);
  if (!choice) return;
  if (choice->kind == Response::Kind::reveal) return show(std::string(question_->request().id), true);
  if (choice->kind == Response::Kind::later) {
    quiet_until_ = monotonic_clock() + kRespite;
    unanswered_.push_back(question_->request().id);
  } else if (const Result<void> cast = vote(*choice); !cast) {
    return question_->say(cast.error().message);
  }
  question_.reset();
}

Result<void> Prompter::vote(const Response& choice) {
  if (!voter_ && key_->has_passphrase) screen_.reset();
  TRY(unlock_key());
  const bool approves = choice.kind == Response::Kind::approve;
  std::optional<record::GrantTerms> grant;
  if (!choice.grant.empty()) grant = usual_grant(choice.grant);
  TRY_SET(const Json cast, source_->vote(approves, voter_->vote(question_->request(), approves, grant)));
  if (cast["state"] == Json("pending")) unanswered_.push_back(question_->request().id);
  return {};
}

}  // namespace interlock::cli
