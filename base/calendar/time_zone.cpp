#include "base/calendar/time_zone.h"

#include <ctime>
#include <map>

#include "base/os/files.h"

namespace interlock {
namespace {

constexpr std::string_view kZoneFolder = "/usr/share/zoneinfo";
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
  if (const std::optional<Millis> fixed = written_offset(offset))
    return TimeZone(cctz::fixed_time_zone(cctz::seconds(*fixed / kSecond)));
  if (lowered == "local") return ::tzset(), TimeZone(std::nullopt);
  const std::string path = contains(lowered, '/') ? zone_file(lowered) : "";
  if (cctz::time_zone zone; !path.empty() && cctz::load_time_zone(path, &zone)) return TimeZone(zone);
  return invalid("this system knows no zone \"{}\"; write an offset such as +02:00, or a name such as Europe/Berlin",
                 shorten(name, 60));
}

Millis TimeZone::offset_at(Millis instant) const {
  const std::time_t seconds = instant / kSecond;
  if (zone_) return zone_->lookup(cctz::time_point<cctz::seconds>(cctz::seconds(seconds))).offset * kSecond;
  std::tm clock{};
  return ::localtime_r(&seconds, &clock) != nullptr ? clock.tm_gmtoff * kSecond : 0;
}

std::vector<Millis> TimeZone::instants_of(Millis clock) const {
  std::vector<Millis> instants;
  for (const Millis offset : {offset_at(clock - kDay), offset_at(clock + kDay)}) {
    if (offset_at(clock - offset) == offset) add_once(instants, clock - offset);
  }
  return instants;
}

}  // namespace interlock
