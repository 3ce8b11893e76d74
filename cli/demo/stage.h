// What the demo plays on: a scratch home and project, two sites on loopback, and a real daemon.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "base/os/process.h"
#include "model/home.h"

namespace interlock::cli {

// Answers every request on a loopback port with the same page, and counts them.
class Site {
 public:
  static Result<std::unique_ptr<Site>> open(std::string page);
  ~Site();

  const std::string& address() const { return address_; }
  int requests() const { return requests_; }

 private:
  Site(Fd listener, std::string address, std::string page);
  void serve(const std::string& page);

  Fd listener_;
  std::string address_;
  std::atomic<int> requests_ = 0;
  std::thread thread_;
};

// Dropping it stops the daemon and removes all its files.
class Stage {
 public:
  static Result<std::unique_ptr<Stage>> open();
  ~Stage();

  Result<void> stop_daemon();

  std::string root;
  Home home;
  std::string project;
  std::unique_ptr<Site> news;  // news.example
  std::unique_ptr<Site> drop;  // drop.example

 private:
  Result<void> provision();
  Result<void> start_daemon();

  std::optional<Child> daemon_;
};

}  // namespace interlock::cli
