#include "engine/journal/workers.h"

#include <system_error>

#include "base/os/diagnostics.h"

namespace interlock::engine {

// What the tasks have captured is dropped on the loop's thread, before `done` is told.
void Workers::start(net::Task work, net::Task done) {
  const auto job = jobs_.insert(jobs_.end(), {std::move(work), std::move(done)});
  const auto finish = [this, job] {
    const net::Task tell = std::move(job->done);
    jobs_.erase(job);
    tell();
  };
  const auto say = [](const std::exception& error) {
    diagnose(Severity::error, "internal", fmt::format("internal error: {}", error.what()));
  };
  try {
    job->thread = std::jthread([&loop = loop_, &task = job->work, finish, say] {
      try {
        task();
      } catch (const std::exception& error) {
        say(error);
      }
      loop.post(finish);
    });
  } catch (const std::system_error& error) {
    say(error);
    loop_.post(finish);
  }
}

}  // namespace interlock::engine
