#pragma once

#include <string>
#include <string_view>

namespace interlock::test {

// A new folder that is removed, with all in it, at the end of a test.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& root() const { return root_; }
  std::string path(std::string_view name) const;
  // Both make the folders on the way.
  void write(std::string_view name, std::string_view content) const;
  void link(std::string_view name, const std::string& target) const;

 private:
  std::string root_;
};

}  // namespace interlock::test
