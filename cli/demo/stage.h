// What the demo plays on: a scratch home and project, two sites on loopback, and a real daemon.
#pragma once

#include <atomic>
#include <thread>

#include "base/os/process.h"
#include "model/home.h"

namespace interlock::cli {

// Answers every request on a loopback port with the same page, and counts them.
class Site {
 public:
  ~Site();

  Result<void> open(std::string_view page);

  std::string address;
  std::atomic<int> requests = 0;

 private:
  void serve(const std::string& page);

  Fd listener_;
  std::jthread thread_;
};

// Dropping it stops the daemon and removes all its files.
class Stage {
 public:
  ~Stage();

  Result<void> open();
  Result<void> stop_daemon();

  std::string root;
  Home home;
  std::string project;
  Site news;  // news.example
  Site drop;  // drop.example

 private:
  Result<void> provision();
  Result<void> start_daemon();

  std::optional<Child> daemon_;
};

}  // namespace interlock::cli
