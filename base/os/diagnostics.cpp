#include "base/os/diagnostics.h"

#include <array>
#include <cstdio>

#include "base/json/json.h"
#include "base/text/text.h"
#include "base/time/time.h"

namespace interlock {
namespace {

bool are_diagnostics_json = false;

}  // namespace

void write_diagnostics_as_json() { are_diagnostics_json = true; }

void diagnose(Severity severity, std::string_view event, std::string_view message) {
  constexpr std::array kLevels = {"info", "warning", "error"};
  std::string line = are_diagnostics_json ? Json::object({{"time", format_time(wall_clock())},
                                                          {"level", kLevels[static_cast<size_t>(severity)]},
                                                          {"event", event},
                                                          {"message", printable(message)}})
                                                .dump()
                                          : "interlock: " + printable(message);
  line += '\n';
  // Unlike fmt::print, this does not throw when stderr is on the disk that has just filled up.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace interlock
