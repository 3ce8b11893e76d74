#include "api/agent/streams.h"

namespace interlock::api {
namespace {

struct Flow {
  std::string call_id;
  std::weak_ptr<sandbox::Run> run;
  std::shared_ptr<net::Task> when_gone;
  bool gone = false;
  bool paused = false;

  void stop_if_gone() const {
    const auto live = run.lock();
    if (live && gone) live->stop(sandbox::Outcome::of(sandbox::Outcome::Kind::stopped, "the caller went away"));
  }
  void pause(bool pausing) {
    paused = pausing;
    if (const auto live = run.lock()) live->set_output_paused(pausing);
  }
};

}  // namespace

Streams::Link Streams::open(const std::shared_ptr<net::Peer>& peer, const std::string& session,
                            const Reply<Json>& reply) {
  const auto flow = std::make_shared<Flow>();
  const std::shared_ptr<Streams> self = shared_from_this();
  flow->when_gone = peer->when_gone([weak = std::weak_ptr(flow)] {
    if (const auto live = weak.lock()) {
      live->gone = true;
      live->stop_if_gone();
    }
  });
  Link link;
  link.follower.started = [=](const std::string& call_id, const std::shared_ptr<sandbox::Run>& run) {
    flow->call_id = call_id;
    flow->run = self->runs_[{peer.get(), session, call_id}] = run;
    peer->notify("started", Json::object({{"call_id", call_id}}));
    flow->stop_if_gone();
  };
  link.follower.output = [=](bool is_error, std::string_view bytes) {
    peer->notify("output", Json::object({{"call_id", flow->call_id},
                                         {"stream", is_error ? "stderr" : "stdout"},
                                         {"data", to_base64(bytes)}}));
    if (!peer->is_behind() || flow->paused) return;
    flow->pause(true);
    peer->when_drained([flow] { flow->pause(false); });
  };
  link.follower.held = [=](const Json& connection) {
    peer->notify("held", Json(connection).set("call_id", flow->call_id));
  };
  link.reply = [=](Result<Json> result) {
    const bool was_streamed = self->runs_.erase({peer.get(), session, flow->call_id}) > 0;
    if (result && was_streamed) {
      result->erase("stdout");
      result->erase("stderr");
    }
    reply(std::move(result));
  };
  return link;
}

std::shared_ptr<sandbox::Run> Streams::find(const net::Peer& peer, const std::string& session,
                                            const std::string& call_id) const {
  const auto found = runs_.find({&peer, session, call_id});
  return found != runs_.end() ? found->second.lock() : nullptr;
}

}  // namespace interlock::api
