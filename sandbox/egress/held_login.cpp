#include "sandbox/egress/held_login.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/os/user.h"
#include "base/text/path.h"
#include "model/profile/tokens.h"
#include "net/http/http.h"
#include "net/tls/tls.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxLoginBytes = 1 << 20;
constexpr Millis kRefreshTimeout = kMinute;

Result<Json> read_login(const std::string& file) {
  TRY_SET(const std::string text, read_text_file(file, kMaxLoginBytes));
  return Json::parse(text);
}

// The folder is locked, since the file is replaced.
Result<Fd> take_turn(const RefreshRequest& request) {
  const ActingAs owner(User::last_found(request.held.user));
  const std::string path = parent_path(resolve_path(request.held.login.file));
  Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return system_failure("open", path);
  const bool is_taken = ::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_taken) return unavailable("another agent is refreshing this login; try again");
  return folder;
}

class Refresh : public std::enable_shared_from_this<Refresh> {
 public:
  Refresh(net::Loop& loop, RefreshRequest request, Fd turn, Reply<RefreshAnswer> done)
      : loop_(loop), request_(std::move(request)), turn_(std::move(turn)), done_(std::move(done)), deadline_(loop) {}

  // The timer's task keeps it alive.
  void start() {
    deadline_.set(kRefreshTimeout,
                  [self = shared_from_this()] { self->finish(unavailable("it did not answer in time")); });
    dialling_ = dial(loop_, request_.url.endpoint, request_.decision, true, std::bind_front(&Refresh::dialled, this));
  }

 private:
  void dialled(Dialled dialled) {
    if (!done_) return;
    if (!dialled.stream) return finish(unavailable("{}", dialled.problem));
    const auto send = [this] { server_->write(request_.bytes); };
    const bool is_plain = request_.url.scheme == "http";
    server_ = std::move(dialled.stream);
    if (!is_plain) {
      Result<std::shared_ptr<net::TlsStream>> secure = net::TlsStream::connect(
          loop_, {server_, std::move(dialled.early), send}, request_.url.endpoint.host, request_.authorities);
      if (!secure) return finish(Failure(secure.error()));
      server_ = std::move(*secure);
    }
    const auto broke = [this] {
      finish(unavailable("it could not be verified, or hung up before its answer was whole"));
    };
    server_->start(
        {.data = [this](std::string_view bytes) { receive(bytes); },
         .end = [this, broke] { answer_.status != 0 && reader_->lasts_until_close() ? finish(saved()) : broke(); },
         .broken = broke});
    if (is_plain) send();
  }

  void receive(std::string_view bytes) {
    unread_ += bytes;
    if (const Result<void> read = read_answer(); !read) return finish(Failure(read.error()));
    if (answer_.status != 0 && reader_->is_done()) finish(saved());
  }

  Result<void> read_answer() {
    if (answer_.status == 0) {
      TRY_SET(const std::optional<net::MessageHead> head, reader_->read_head(unread_));
      if (!head) return {};
      answer_.status = head->status;
    }
    TRY_SET(const std::string more, reader_->read_body(unread_));
    answer_.body += more;
    if (answer_.body.size() > kMaxLoginBytes) return unavailable("its answer is too large");
    return {};
  }

  Result<RefreshAnswer> saved() const {
    if (answer_.status / 100 != 2) return answer_;
    TRY_SET(Json tokens, Json::parse(answer_.body));
    TRY_SET(const Json shown, request_.held.take(std::move(tokens)));
    return RefreshAnswer{answer_.status, shown.dump()};
  }

  void finish(Result<RefreshAnswer> answer) {
    if (!done_) return;
    if (server_) server_->close();
    turn_ = Fd();
    // Not at once, since this may be inside one of its own callbacks.
    deadline_.set(0, [self = shared_from_this()] {});
    std::exchange(done_, nullptr)(std::move(answer));
  }

  net::Loop& loop_;
  RefreshRequest request_;
  Fd turn_;
  Reply<RefreshAnswer> done_;
  net::Timer deadline_;
  net::Pending dialling_;
  std::shared_ptr<net::Stream> server_;
  std::unique_ptr<net::MessageReader> reader_ = net::MessageReader::of(net::MessageReader::Kind::response);
  std::string unread_;
  RefreshAnswer answer_;
};

}  // namespace

Result<std::string> HeldLogin::token(std::string_view name) const {
  const ActingAs owner(User::last_found(user));
  TRY_SET(const Json file, read_login(login.file));
  const auto place = login.tokens.find(std::string(name));
  std::string value = place != login.tokens.end() ? value_at(file, place->second).string() : "";
  if (value.empty() || !std::ranges::all_of(value, [](char c) { return c > ' ' && c < 0x7f; }))
    return unavailable("{} has no {}; log in outside the sandbox", login.file, name);
  return value;
}

Result<Json> HeldLogin::take(Json answer) const {
  if (answer[kAccessToken].string().empty()) return unavailable("its answer has no token");
  const ActingAs owner(User::last_found(user));
  TRY_SET(Json file, read_login(login.file));
  for (const auto& [name, value] : Json::Members(answer.members())) {
    if (!name.ends_with("_token") || value.string().empty()) continue;
    if (login.tokens.contains(name)) set_value_at(file, login.tokens.at(name), value);
    answer.set(name, stand_in_for(name, value.string()));
  }
  const int64_t seconds = std::min(answer["expires_in"].integer(), 3650 * kDay / kSecond);
  if (!login.expires_at.empty() && seconds > 0) set_value_at(file, login.expires_at, wall_clock() + seconds * kSecond);
  if (!login.refreshed_at.empty()) set_value_at(file, login.refreshed_at, format_time(wall_clock()));
  TRY(write_file_durably(resolve_path(login.file), file.dump()));
  return answer;
}

void refresh_login(net::Loop& loop, RefreshRequest request, Reply<RefreshAnswer> done) {
  Result<Fd> turn = take_turn(request);
  if (!turn) return done(Failure(turn.error()));
  if (request.held.token(kRefreshToken).value_or("") != request.token)
    return done(unavailable("another agent has just refreshed this login; try again"));
  std::make_shared<Refresh>(loop, std::move(request), std::move(*turn), std::move(done))->start();
}

}  // namespace interlock::sandbox
