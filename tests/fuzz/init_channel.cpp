// What a sandbox that has been taken over could say to the daemon: on its channel, and on a command's socket.
#include <poll.h>
#include <unistd.h>

#include "net/unix/unix_socket.h"
#include "sandbox/pool/sandbox.h"
#include "tests/fuzz/targets.h"
#include "tests/support/scratch.h"

namespace interlock::fuzz {
namespace {

using namespace sandbox;

// Allows nothing, so no connection is ever made.
class Refuser final : public Supervisor {
 public:
  std::shared_ptr<void> follow_secrets(Reply<AgentSecrets> take) override { return take(AgentSecrets()), nullptr; }
  void has_background_jobs(bool /*any*/) override {}
  void judge(const ProxyRequest& /*request*/, std::function<bool()> /*cancelled*/,
             Reply<ConnectionDecision> reply) override {
    reply(ConnectionDecision{});
  }
  void connection_ended(const ProxyRequest& /*request*/, const ConnectionDecision& /*decision*/,
                        const Traffic& /*traffic*/) override {}
  void opened(const std::string& path, Labels labels, const std::string& /*why*/, Reply<void> done) override {
    require(path.size() < 4200, "a reported path is short");
    require(std::min(labels.data, labels.untrusted) >= 0 && std::max(labels.data, labels.untrusted) <= 100,
            "reported labels are from 0 to 100");
    done({});
  }
  std::shared_ptr<Supervisor> for_folder(const std::string& /*folder*/) override { return std::make_shared<Refuser>(); }
  void load_file_labels(Reply<FileLabels> reply) override { reply(FileLabels{}); }
  void store_file_labels(FileLabels /*changes*/) override {}
  void planted(const std::vector<Planted>& /*found*/) override {}
};

class NoStore final : public ShadowStore {
 public:
  void open_pack(int64_t /*record*/, const shadow::PackHeader& /*header*/,
                 Reply<std::shared_ptr<OpenPack>> reply) override {
    reply(std::make_shared<OpenPack>(OpenPack{"", Fd(), shadow::PackKeys::of(SecretKey::random())}));
  }
  int64_t room_for(const OpenPack& /*pack*/) override { return 0; }
  bool is_spent(const OpenPack& /*pack*/) const override { return false; }
  void record_written(int64_t /*decision*/, const shadow::Summary& /*written*/) override {}
  void off_loop(net::Task work, net::Task done) override { work(), done(); }
};

class NoMachine final : public Machine {
 public:
  NoMachine(net::Loop& loop, std::function<void(Ending)> ended) : loop_(loop), ended_(std::move(ended)) {}

  void attach(std::vector<Attachment> /*folders*/, const std::shared_ptr<const Storage>& /*storage*/,
              Reply<void> done) override {
    done({});
  }
  void cover(const Cover& /*cover*/, Reply<void> done) override { done({}); }
  void list_mappable(Reply<Strings> done) override { done({}); }
  void follow(Activity& /*activity*/) override {}
  void drain() override {}
  void settle() override {}
  void keep_changes(const shadow::PackOrder& /*order*/, Fd /*pack*/) override {}
  void mark(const shadow::Mark& /*mark*/, net::Task done) override { done(); }
  void trace_processes(Reply<void> done) override { done({}); }
  void set_frozen(bool /*frozen*/) override {}
  void stop() override {
    loop_.post([ended = ended_] { ended({}); });
  }
  const Confinement& confinement() const override { return confinement_; }

 private:
  net::Loop& loop_;
  std::function<void(Ending)> ended_;
  Confinement confinement_;
};

struct Surroundings {
  test::Scratch folder;
  net::Loop loop;
  std::shared_ptr<Supervisor> supervisor = std::make_shared<Refuser>();
  std::shared_ptr<Workspace> workspace =
      must(Workspace::open(loop, {folder.root(), ::geteuid(), "", [](const std::string&) { return PathPolicy{}; }},
                           std::make_shared<Registry>(loop, folder.root()), supervisor),
           "the workspace opens");
};

void check_frames(std::string_view input) {
  FrameReader reader(kMaxFrameToDaemon);
  std::string written;
  in_pieces(input, [&](std::string_view piece) {
    reader.feed(piece);
    while (const std::optional<Frame> frame = reader.next()) {
      written += frame->bytes();
      require(frame->body.starts_with(Frame::of(frame->type, 0, frame->fields(0)).body), "fields are their body");
    }
  });
  require(input.starts_with(written), "frames are their bytes, however those are split");
  FrameReader rest(kMaxFrameToDaemon);
  rest.feed(input.substr(written.size()));
  require(!rest.next() && rest.garbled() == reader.garbled(), "no whole frame is left over");
}

std::shared_ptr<Run> counted_run(net::Loop& loop, int& outcomes) {
  const auto output = [&outcomes](bool, std::string_view) { require(outcomes == 0, "no output follows an outcome"); };
  const auto done = [&outcomes](const Outcome& outcome) {
    ++outcomes;
    require(printable(outcome.message) == outcome.message, "an outcome's message is printable");
    require(outcome.exit_code >= 0 && outcome.exit_code < 256, "an exit code is one byte");
  };
  return std::make_shared<Run>(loop, Command{.argv = {"true"}, .cwd = "/", .time_limit = kHour},
                               Run::Events{output, done}, must(net::socket_pair(), "there are descriptors"));
}

void send_on_channel(Surroundings& around, std::string_view input) {
  Fd channel;
  const Runner runner = [&](net::Loop& loop, const BootSpec&, Fd theirs, std::function<void(Ending)> ended) {
    channel = std::move(theirs);
    return Result<std::unique_ptr<Machine>>(std::make_unique<NoMachine>(loop, std::move(ended)));
  };
  const auto sandbox = must(Sandbox::boot(around.loop, runner, {.user = ::geteuid()}, [] {}), "the sandbox boots");
  int outcomes = 0;
  sandbox->assign({"default", around.supervisor, around.workspace, "/workspace", {}, std::make_shared<NoStore>()});
  sandbox->run(counted_run(around.loop, outcomes));
  // It is provisioned from another thread, and most frames count only after that.
  if (const std::string ready = Frame::of(Message::ready, 1).bytes(); input.starts_with(ready)) {
    must(write_all(channel.get(), ready), "the daemon reads its channel");
    input.remove_prefix(ready.size());
    for (pollfd told{channel.get(), POLLIN, 0}; ::poll(&told, 1, 0) == 0 && !sandbox->is_gone();) settle(around.loop);
  }
  must(write_all(channel.get(), input), "the daemon reads its channel");
  settle(around.loop);
  channel = Fd();
  for (int turn = 0; turn < 100 && !sandbox->is_gone(); ++turn) settle(around.loop);
  require(sandbox->is_gone() && outcomes == 1,
          "when its channel closes a sandbox ends, and its command has one outcome");
}

void send_as_output(net::Loop& loop, std::string_view input) {
  int outcomes = 0;
  const std::shared_ptr<Run> run = counted_run(loop, outcomes);
  const Fd socket = run->start(
      {[](Message, const Strings&) {},
       [&](int status, bool, const std::string& limit) { run->finish(Outcome::of_status(status, limit, {})); },
       [&](const std::string& why) { run->finish(Outcome::of(Outcome::Kind::failed, why)); }});
  must(write_all(socket.get(), input), "the daemon reads a command's socket");
  settle(loop);
  run->finish({});
  require(outcomes == 1, "a command has one outcome");
}

}  // namespace

void init_channel(std::string_view input) {
  static Surroundings around;
  check_frames(input);
  send_on_channel(around, input);
  send_as_output(around.loop, input);
}

}  // namespace interlock::fuzz
