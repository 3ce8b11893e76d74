#include "base/calendar/time_zone.h"

#include <ctime>
#include <map>

#include "base/os/files.h"
#include "base/text/text.h"

namespace interlock {
namespace {

constexpr std::string_view kZoneFolder = "/usr/share/zoneinfo";
constexpr size_t kMaxZoneBytes = 1 << 20;
constexpr size_t kMaxZoneFiles = 2000;

// "+02:00", "-0530" or "+2".
std::optional<Millis> written_offset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return {};
  std::string digits(text.substr(1));
  if (digits.size() > 3 && digits[digits.size() - 3] == ':') digits.erase(digits.size() - 3, 1);
  if (digits.empty() || digits.size() > 4 || !std::ranges::all_of(digits, is_digit)) return {};
  const int number = std::stoi(digits) * (digits.size() > 2 ? 1 : 100);
  if (number / 100 > 23 || number % 100 > 59) return {};
  return (text.front() == '-' ? -1 : 1) * (number / 100 * kHour + number % 100 * kMinute);
}

// By listing folders, so that case does not matter and no name leads out of them.
std::string zone_file(std::string_view name) {
  std::string path(kZoneFolder);
  for (const std::string_view part : split(name, '/')) {
    const Strings names = list_folder(path, kMaxZoneFiles);
    const auto found = std::ranges::find_if(names, [&](const std::string& one) { return lower(one) == part; });
    if (found == names.end() || found->starts_with('.')) return "";
    path += "/" + *found;
  }
  return path;
}

// Big-endian and signed; 0 past the end.
int64_t number_in(std::string_view bytes, size_t at, size_t size) {
  if (at > bytes.size() || size > bytes.size() - at) return 0;
  uint64_t value = static_cast<unsigned char>(bytes[at]) >= 0x80 ? UINT64_MAX : 0;
  for (const char byte : bytes.substr(at, size)) value = (value << 8) | static_cast<unsigned char>(byte);
  return static_cast<int64_t>(value);
}

}  // namespace

Result<TimeZone> TimeZone::named(std::string_view name) {
  static const std::map<std::string_view, std::string_view> abbreviations = {
      {"z", "+0"},    {"utc", "+0"}, {"gmt", "+0"},   {"wet", "+0"},   {"west", "+1"},  {"cet", "+1"},
      {"cest", "+2"}, {"eet", "+2"}, {"eest", "+3"},  {"msk", "+3"},   {"sgt", "+8"},   {"hkt", "+8"},
      {"jst", "+9"},  {"kst", "+9"}, {"aest", "+10"}, {"aedt", "+11"}, {"nzst", "+12"}, {"nzdt", "+13"},
      {"est", "-5"},  {"edt", "-4"}, {"mst", "-7"},   {"mdt", "-6"},   {"pst", "-8"},   {"pdt", "-7"}};
  static const std::map<std::string_view, std::string_view> shared = {
      {"cst", "America/Chicago or Asia/Shanghai"},   {"cdt", "America/Chicago or America/Havana"},
      {"ist", "Asia/Kolkata or Europe/Dublin"},      {"bst", "Europe/London or Asia/Dhaka"},
      {"ast", "America/Halifax or Asia/Riyadh"},     {"gst", "Asia/Dubai or Atlantic/South_Georgia"},
      {"sst", "Pacific/Pago_Pago or Asia/Singapore"}};
  const std::string lowered = lower(name);
  if (const auto found = shared.find(lowered); found != shared.end())
    return invalid("the zone {} is ambiguous; write an offset, or a name such as {}", name, found->second);
  std::string_view offset = lowered;
  if (const auto found = abbreviations.find(lowered); found != abbreviations.end()) offset = found->second;
  if (offset.starts_with("utc") || offset.starts_with("gmt")) offset.remove_prefix(3);
  if (const std::optional<Millis> fixed = written_offset(offset)) {
    TimeZone zone;
    zone.first_offset_ = *fixed;
    return zone;
  }
  if (lowered == "local") {
    ::tzset();
    TimeZone zone;
    zone.is_local_ = true;
    return zone;
  }
  const std::string path = contains(lowered, '/') ? zone_file(lowered) : "";
  if (!path.empty() && !is_folder(path)) return read(path);
  return invalid("this system knows no zone \"{}\"; write an offset such as +02:00, or a name such as Europe/Berlin",
                 shorten(name, 60));
}

// RFC 8536. The first block, with its 32-bit times, is only stepped over.
Result<TimeZone> TimeZone::read(const std::string& path) {
  constexpr size_t kHeader = 44;
  constexpr int64_t kFarSeconds = int64_t{1} << 40;
  TRY_SET(const std::string file, read_file(path, kMaxZoneBytes));
  const auto count = [&](size_t header, size_t which) -> size_t {
    return static_cast<uint32_t>(number_in(file, header + 20 + 4 * which, 4));
  };
  const size_t second =
      kHeader + count(0, 0) + count(0, 1) + 8 * count(0, 2) + 5 * count(0, 3) + 6 * count(0, 4) + count(0, 5);
  const size_t times = second + kHeader;
  const size_t changes = count(second, 3);
  const size_t types = times + 9 * changes;
  if (types + 6 > file.size() || file.compare(second, 4, "TZif") != 0)
    return invalid("{} is not a time zone; write an offset such as +02:00", path);
  TimeZone zone;
  zone.first_offset_ = number_in(file, types, 4) * kSecond;
  for (size_t i = 0; i < changes; ++i) {
    const size_t type = static_cast<unsigned char>(file[times + 8 * changes + i]);
    zone.changes_.push_back({std::clamp(number_in(file, times + 8 * i, 8), -kFarSeconds, kFarSeconds) * kSecond,
                             number_in(file, types + 6 * type, 4) * kSecond});
  }
  zone.goes_on_changing_ = contains(std::string_view(file).substr(file.rfind('\n', file.size() - 2) + 1), ',');
  return zone;
}

Millis TimeZone::offset_at(Millis instant) const {
  if (is_local_) {
    const std::time_t seconds = instant / kSecond;
    std::tm clock{};
    return ::localtime_r(&seconds, &clock) != nullptr ? clock.tm_gmtoff * kSecond : 0;
  }
  const auto next = std::ranges::upper_bound(changes_, instant, {}, &Change::from);
  return next == changes_.begin() ? first_offset_ : std::prev(next)->offset;
}

Result<std::vector<Millis>> TimeZone::instants_of(Millis clock) const {
  if (goes_on_changing_ && (changes_.empty() || clock > changes_.back().from + kDay))
    return invalid("this system's zone files do not reach that date; write an offset such as +02:00");
  std::vector<Millis> instants;
  for (const Millis offset : {offset_at(clock - kDay), offset_at(clock + kDay)}) {
    if (offset_at(clock - offset) == offset) add_once(instants, clock - offset);
  }
  return instants;
}

}  // namespace interlock
