#include "sandbox/guest/network/names.h"

#include <netinet/in.h>

namespace interlock::sandbox::guest {
namespace {

constexpr uint32_t kFirstAddress = 0xc6120100;  // 198.18.1.0; those below are Interlock's own
constexpr uint32_t kLastAddress = 0xc613fffe;

// As RFC 1035 lays a message out.
constexpr size_t kHeaderBytes = 12;
constexpr size_t kMaxNameBytes = 254;
constexpr size_t kMaxLabelBytes = 63;
constexpr uint32_t kQueryBits = 0xf800;         // all clear in a standard query
constexpr uint32_t kResponse = 0x8580;          // with authority, and recursion wanted and available
constexpr uint32_t kAddressQuestion = 0x10001;  // type A, class IN
constexpr uint32_t kQuestionsName = 0xc00c;     // a pointer to it
constexpr uint32_t kLifeSeconds = 3600;
enum Code : uint32_t { kNoError = 0, kServerFailure = 2, kNoSuchName = 3 };

uint32_t number_at(std::string_view bytes, size_t at, size_t width) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(at, width)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

std::string big_endian(uint32_t value, size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
  return bytes;
}

}  // namespace

std::string Names::answer(std::string_view query) {
  if (query.size() <= kHeaderBytes || (number_at(query, 2, 2) & kQueryBits) != 0 || number_at(query, 4, 2) != 1)
    return "";
  std::string name;
  size_t at = kHeaderBytes;
  for (; at < query.size() && query[at] != 0; at += 1 + number_at(query, at, 1)) {
    if (number_at(query, at, 1) > kMaxLabelBytes) return "";
    (name += name.empty() ? "" : ".") += query.substr(at + 1, number_at(query, at, 1));
  }
  const size_t end = at + 5;
  if (end > query.size() || name.size() > kMaxNameBytes) return "";
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;

  const bool is_host = !name.empty() && !name.ends_with(".invalid") && !name.ends_with(".in-addr.arpa") &&
                       !name.ends_with(".ip6.arpa") &&
                       name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == name.npos;
  const bool wants_address = is_host && number_at(query, at + 1, 4) == kAddressQuestion;
  const uint32_t address = wants_address ? address_of(name) : 0;
  const Code code = !is_host ? kNoSuchName : wants_address && address == 0 ? kServerFailure : kNoError;
  std::string response = std::string(query.substr(0, 2)) + big_endian(kResponse | code, 2) + big_endian(1, 2) +
                         big_endian(address != 0 ? 1 : 0, 2) + big_endian(0, 4);
  response += query.substr(kHeaderBytes, end - kHeaderBytes);
  if (address == 0) return response;
  return response + big_endian(kQuestionsName, 2) + big_endian(kAddressQuestion, 4) + big_endian(kLifeSeconds, 4) +
         big_endian(4, 2) + big_endian(address, 4);
}

uint32_t Names::address_of(const std::string& name) {
  if (name == "localhost" || name.ends_with(".localhost") || name == "sandbox") return INADDR_LOOPBACK;
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  const auto address = static_cast<uint32_t>(kFirstAddress + names_.size());
  if (address > kLastAddress) return 0;
  names_.push_back(name);
  addresses_[name] = address;
  return address;
}

std::string Names::host_at(uint32_t address) const {
  if (address >= kFirstAddress && address - kFirstAddress < names_.size()) return names_[address - kFirstAddress];
  std::string text = std::to_string(address >> 24);
  for (const int shift : {16, 8, 0}) (text += '.') += std::to_string(address >> shift & 0xff);
  return text;
}

}  // namespace interlock::sandbox::guest
