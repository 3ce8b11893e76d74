// Answers DNS queries without asking anybody, so that a look-up sends nothing out. Pure.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace interlock::sandbox::guest {

// Gives each name an address of its own in 198.18.0.0/15, which no real network uses. Addresses are in host order.
class Names {
 public:
  // Empty if `query` deserves no answer.
  std::string answer(std::string_view query);
  // The name that was given this address, or else the address as text.
  std::string host_at(uint32_t address) const;

 private:
  // 0 if none is left.
  uint32_t address_of(const std::string& name);

  std::map<std::string, uint32_t> addresses_;
  std::vector<std::string> names_;  // in the order of their addresses
};

}  // namespace interlock::sandbox::guest
