#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

// The watches that one sandbox's init holds on labelled files, by the names that it knows them under.
class GuestWatches {
 public:
  // Setting a watch inside takes time. Past this many private paths, or as many that are only untrusted, files are
  // watched by way of their folders. Past as many again, there is no room.
  static constexpr size_t kMaxWatches = 1000;

  explicit GuestWatches(std::function<void(const Frame&)> send) : send_(std::move(send)) {}

  // A file, or a folder for the files directly in it. With no labels, it is clean again. Returns whether there was
  // room.
  bool watch(const std::string& path, Labels labels, bool is_file);
  void gone(const std::string& path);

 private:
  struct Watches {
    std::map<std::string, Labels> own;
    std::map<std::string, Labels> by_name;
    std::set<std::string> folders;  // of those
  };

  std::function<void(const Frame&)> send_;
  std::array<Watches, 2> watched_;  // those that are only untrusted, and the private
};

}  // namespace interlock::sandbox
