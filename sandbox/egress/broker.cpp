#include "sandbox/egress/broker.h"

#include <arpa/inet.h>

#include <csignal>

#include "base/crypto/crypto.h"
#include "net/unix/unix_socket.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxBrokerRequestBytes = 8 << 10;
constexpr size_t kMaxSignedBytes = 128 << 10;
constexpr Millis kBrokerRequestTimeout = 30 * kSecond;
constexpr Millis kExitRetry = 2;
constexpr int kRefusedCode = 255;

// ssh is given one address. Many machines have no IPv6, so it is an IPv4 one if there is any.
Result<Endpoint> preferred_address(const Dialled& dialled) {
  std::optional<Endpoint> chosen;
  for (const IpAddress& address : dialled.addresses) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    TRY_SET(Host host, Host::parse(::inet_ntop(AF_INET6, address.data(), text.data(), text.size())));
    if (!chosen || (contains(chosen->host.text(), ':') && !contains(host.text(), ':')))
      chosen = {std::move(host), dialled.port};
  }
  if (!chosen) return unavailable("{}", dialled.problem);
  return *chosen;
}

}  // namespace

Broker::Broker(Proxy& proxy, Fd client)
    : Connection(proxy), client_(net::Stream::adopt(proxy.loop_, std::move(client))) {}

void Broker::start() {
  timer_.set(kBrokerRequestTimeout, bound(&Broker::timed_out));
  client_->start({bound(&Broker::client_sent), bound(&Broker::client_ended, Phase::ended),
                  bound(&Broker::adjust_reading, Phase::ended), bound(&Broker::client_gone, Phase::ended)});
}

void Broker::client_sent(std::string_view bytes) {
  outgoing_ += bytes;
  if (phase_ == Phase::head) {
    if (const Result<void> read = read_request(); !read) return refuse(0, End::refused, read.error().message);
  }
  if (signature_format_ && outgoing_.size() > kMaxSignedBytes)
    return refuse(0, End::refused, "the object is too large to sign; shorten its message");
  if (phase_ == Phase::relaying) send_outgoing();
  adjust_reading();
}

void Broker::client_ended() {
  has_finished_sending_ = true;
  if (phase_ == Phase::head) return client_gone();
  if (phase_ == Phase::closing) return end_if_done();
  // That is how an object to be signed ends, so it does not call a hold off.
  if (signature_format_) return read_object();
  // Nor does the end of a push's pack, which may come while the push is held.
  client_ended_ = !commands_;
  if (phase_ == Phase::relaying) send_outgoing();
}

Result<void> Broker::read_request() {
  BasicFrameReader<BrokerMessage> reader(kMaxBrokerRequestBytes);
  reader.feed(outgoing_);
  const std::optional<BrokerFrame> frame = reader.next();
  if (reader.garbled() || (frame && frame->type > BrokerMessage::sign))
    return invalid("that is no request of git's helper");
  if (!frame) return {};
  if (!proxy_.git_->lends_logins)
    return invalid("the user's keys are not for a named agent, or for an agent's own storage");
  outgoing_.erase(0, kFrameHeaderBytes + frame->body.size());
  phase_ = Phase::connecting;
  if (frame->type == BrokerMessage::sign) {
    signature_format_ = frame->fields(1)[0];
    return {};
  }
  timer_.cancel();
  TRY_SET(asked_, git::SshRequest::parse(frame->fields(4)));
  in_background<git::SshTarget>([host = proxy_.git_, asked = asked_] { return git::ssh_target(host->settings, asked); },
                                bound(&Broker::resolved));
  return {};
}

void Broker::read_object() {
  timer_.cancel();
  const Result<std::string> kind = git::kind_of_object(outgoing_);
  if (!kind) return refuse(0, End::refused, kind.error().message);
  const std::string object = *kind + " " + to_hex(sha256({outgoing_}));
  request_ = {.to = *Endpoint::parse("localhost:0"),
              .method = "SIGN",
              .git = GitOperation{.kind = GitOperation::Kind::sign, .repository = object, .uses_login = true}};
  when_labelled(bound(&Broker::judge));
}

void Broker::object_signed(Result<git::Account::Output> output) {
  if (!output) return refuse(0, End::unreachable, output.error().message);
  traffic_.sent = outgoing_.size();
  traffic_.received = output->out.size();
  tell(BrokerMessage::out, output->out);
  tell(BrokerMessage::err, output->errors);
  close(output->code, output->code == 0 ? End::closed : End::unreachable, output->code == 0 ? "" : "signing failed");
}

void Broker::resolved(Result<git::SshTarget> target) {
  if (!target) return refuse(0, End::refused, target.error().message);
  target_ = std::move(*target);
  request_ = {.to = target_.server,
              .method = "CONNECT",
              .git = proxy_.git_->operation(asked_.kind, asked_.url(), true),
              .is_host_port = target_.server.host.is_loopback() && !target_.is_proxied};
  if (const Result<Endpoint> alias = Endpoint::parse(asked_.host + ":" + (asked_.port.empty() ? "22" : asked_.port)))
    request_.git->alias = *alias;
  when_labelled(bound(&Broker::judge));
}

void Broker::decided(const ConnectionDecision& decision, bool is_first) {
  if (is_first) decision_ = decision;
  if (!decision.allowed()) return refuse(0, is_first ? End::refused : End::cut, decision.refusal);
  follow(decision, is_first, Meter::Kind::git_fetch);
  if (signature_format_) {
    return in_background<git::Account::Output>(
        [host = proxy_.git_, format = *signature_format_, object = outgoing_] {
          return git::sign(host->settings, format, object);
        },
        bound(&Broker::object_signed));
  }
  if (ssh_) return when_labelled(bound(&Broker::release_outgoing));
  if (may_open(request_, request_.git->repository, 0, bound(&Broker::find_server))) find_server();
}

void Broker::find_server() {
  // A jump host looks the name up itself, as a company's proxy does.
  if (target_.is_proxied && !decision_->route) return located({});
  dialling_ = locate(proxy_.loop_, request_.to, *decision_, bound(&Broker::located));
}

void Broker::located(const Dialled& dialled) {
  if (dialling_) {
    const Result<Endpoint> address = preferred_address(dialled);
    if (!address) return refuse(0, dialled.end, address.error().message);
    address_ = *address;
  }
  if (const Result<void> started = run_ssh(); !started) return refuse(0, End::unreachable, started.error().message);
  proxy_.links_.take_in(decision_->labels);
  phase_ = Phase::relaying;
  send_outgoing();
}

Result<void> Broker::run_ssh() {
  const bool is_version_2 = asked_.wants_version_2 && asked_.kind == GitOperation::Kind::fetch;
  TRY_SET(Launch launch,
          proxy_.git_->settings.account.launch(git::ssh_command(asked_, target_, address_),
                                               is_version_2 ? Strings{"GIT_PROTOCOL=version=2"} : Strings()));
  std::array<std::shared_ptr<net::Stream>, 3> ours;
  std::vector<Fd> theirs;
  for (std::shared_ptr<net::Stream>& stream : ours) {
    TRY_SET(auto ends, net::socket_pair());
    stream = net::Stream::adopt(proxy_.loop_, std::move(ends.first));
    launch.descriptors.push_back(theirs.emplace_back(std::move(ends.second)).get());
  }
  TRY_SET(Child process, Child::start(launch));
  ssh_.emplace(Ssh{std::move(process), ours[0], ours[1], ours[2]});
  ssh_->input->start({.data = [](std::string_view /*none*/) {}, .drained = bound(&Broker::adjust_reading)});
  ssh_->output->start({.data = bound(&Broker::server_sent),
                       .end = bound(&Broker::output_ended),
                       .broken = bound(&Broker::output_ended)});
  ssh_->errors->start({.data = bound(&Broker::server_complained)});
  return {};
}

void Broker::send_outgoing() {
  if (waiting_) return;
  if (asked_.kind == GitOperation::Kind::push && !commands_) return read_commands();
  // A push that changes nothing has said all that it may.
  if (commands_ && commands_->updates.empty()) outgoing_.clear();
  if (!outgoing_.empty()) {
    waiting_ = true;
    return when_labelled(bound(&Broker::release_outgoing));
  }
  if (has_finished_sending_) ssh_->input->finish_writing();
}

void Broker::release_outgoing() {
  if (decision_is_stale()) return judge();
  if (!may_send(request_, outgoing_.size(), bound(&Broker::release_outgoing))) return;
  waiting_ = false;
  traffic_.sent += outgoing_.size();
  ssh_->input->write(std::exchange(outgoing_, ""));
  adjust_reading();
  send_outgoing();
}

void Broker::read_commands() {
  Result<std::optional<git::PushCommands>> commands = git::read_push_commands(outgoing_);
  if (!commands) return refuse(0, End::refused, commands.error().message);
  if (!*commands) return has_finished_sending_ ? ssh_->input->finish_writing() : void();
  commands_ = std::move(**commands);
  if (commands_->updates.empty()) {
    ssh_->input->write(git::kFlush);
    return ssh_->input->finish_writing();
  }
  waiting_ = true;
  classify(commands_->updates, 0, bound(&Broker::classified));
}

void Broker::classified(std::vector<RefUpdate> updates, bool moves_branch) {
  commands_->updates = std::move(updates);
  if (!moves_branch) return judge_push("");
  // Only a fetch is told where HEAD points.
  git::SshRequest fetch = asked_;
  fetch.kind = GitOperation::Kind::fetch;
  const auto ask_server = [host = proxy_.git_,
                           argv = git::ssh_command(fetch, target_, address_)]() -> Result<std::string> {
    TRY_SET(const git::Account::Output said, host->settings.account.run(argv, git::kFlush, kMinute));
    git::Advertisement advertisement;
    advertisement.read(said.out);
    return advertisement.default_branch();
  };
  in_background<std::string>(ask_server, bound(&Broker::judge_push));
}

void Broker::judge_push(Result<std::string> default_branch) {
  const int64_t connected = decision_->record;
  end_step(End::closed, "");
  request_.is_host_port = false;  // that was asked about when it connected
  request_.git->begun = {connected};
  request_.git->updates = commands_->updates;
  request_.git->has_options = commands_->has_options();
  request_.git->default_branch = std::move(default_branch).value_or("");
  when_labelled(bound(&Broker::judge));
}

void Broker::server_sent(std::string_view bytes) {
  traffic_.received += bytes.size();
  note_received(bytes.size());
  if (!commands_) note_references(request_.git->repository, advertisement_, bytes);
  tell(BrokerMessage::out, bytes);
}

void Broker::output_ended() {
  if (!std::exchange(ssh_->has_spoken_last, true)) await_exit();
}

// Its last complaint is read in the turn after it has ended.
void Broker::await_exit() {
  if (ssh_->process.pid() == 0) return close(ssh_->process.wait(), End::closed, "");
  ssh_->process.has_ended();
  timer_.set(silence() > kSilenceAfterEnd ? kSecond : kExitRetry, bound(&Broker::await_exit));
}

void Broker::tell(BrokerMessage type, std::string_view bytes) {
  client_->write(BrokerFrame{type, 0, std::string(bytes)}.bytes());
  adjust_reading();
}

void Broker::adjust_reading() {
  if (phase_ >= Phase::closing) return end_if_done();
  note_movement();
  const bool needs_commands = phase_ == Phase::relaying && asked_.kind == GitOperation::Kind::push && !commands_;
  client_->set_reading(needs_commands || outgoing_.size() + (ssh_ ? ssh_->input->queued() : 0) < kMaxBuffered);
  if (!ssh_) return;
  ssh_->output->set_reading(client_->queued() < kMaxBuffered);
  // A little further, so that its last words are not held up by its output.
  ssh_->errors->set_reading(client_->queued() < 2 * kMaxBuffered);
}

void Broker::refuse(int /*status*/, End end, const std::string& why) {
  tell(BrokerMessage::err, "Interlock: " + printable(why) + "\n");
  close(kRefusedCode, end, why);
}

void Broker::close(int code, End end, std::string problem) {
  phase_ = Phase::closing;
  timer_.cancel();
  dialling_.reset();
  stop_ssh();
  end_step(end, std::move(problem));
  client_->write(BrokerFrame{BrokerMessage::exit, static_cast<uint32_t>(code), ""}.bytes());
  client_->finish_writing();
  client_->set_reading(true);
  end_if_done();
}

void Broker::end_if_done() {
  if (has_finished_sending_ && client_->queued() == 0) client_gone();
}

// With any jump host's ssh.
void Broker::stop_ssh() {
  if (ssh_ && ssh_->process.pid() != 0) ::killpg(ssh_->process.pid(), SIGKILL);
  ssh_.reset();
}

void Broker::end_step(End end, std::string problem) {
  traffic_.end = end;
  traffic_.problem = std::move(problem);
  if (decision_) supervisor_->connection_ended(request_, *decision_, traffic_);
  decision_.reset();
  traffic_ = {};
}

void Broker::shut_down(End end, std::string problem) {
  stop_ssh();
  client_->close_after_writing();
  end_step(end, std::move(problem));
}

}  // namespace interlock::sandbox
