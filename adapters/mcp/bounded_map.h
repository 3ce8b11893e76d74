#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace interlock::mcp {

// A map that a stranger may fill: when it is full, the entry that was set longest ago gives way.
template <typename T>
class BoundedMap {
 public:
  void set(const std::string& key, T value) {
    erase(key);
    if (entries_.size() == kCapacity) erase(std::string(by_age_.begin()->second));
    entries_.emplace(key, Entry{std::move(value), ++clock_});
    by_age_.emplace(clock_, key);
  }

  const T* find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() ? &found->second.value : nullptr;
  }

  bool erase(const std::string& key) {
    const auto found = entries_.extract(key);
    if (found) by_age_.erase(found.mapped().age);
    return !found.empty();
  }

 private:
  static constexpr size_t kCapacity = 10'000;

  struct Entry {
    T value;
    uint64_t age = 0;
  };

  std::map<std::string, Entry> entries_;
  std::map<uint64_t, std::string> by_age_;
  uint64_t clock_ = 0;
};

}  // namespace interlock::mcp
