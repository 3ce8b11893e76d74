// `fleet ship`: once, or for as long as it is left running.

#include <unistd.h>

#include <climits>
#include <csignal>

#include "base/json/fields.h"
#include "fleet/commands/commands.h"
#include "fleet/ship/shipping_loop.h"

namespace interlock::fleet {
namespace {

int report_divergence(const Shipper::Progress& progress) {
  cli::complain(
      "this host's log {}: it has {} records, and the database {}. Nothing was sent or overwritten, and `interlock "
      "fleet verify` now reports it. Keep the home as evidence, and go on under a new origin with `interlock audit "
      "restore`",
      progress.problem == "forked" ? "has forked from what it shipped" : "was rolled back", progress.log_size,
      progress.size);
  return cli::kNotRight;
}

Result<std::string> host_name(const Invocation& given) {
  std::array<char, HOST_NAME_MAX + 1> own{};
  ::gethostname(own.data(), own.size() - 1);
  const Json named = Json().set("--name", given.text("--name", own.data()));
  Fields fields(named);
  std::string name = fields.name("--name", Fields::Need::required);
  TRY(fields.finish());
  return name;
}

}  // namespace

Result<int> ship(const Invocation& given) {
  TRY_SET(const Address address, address_of(given));
  TRY_SET(const std::string name, host_name(given));
  TRY_SET(const Millis every, duration_of(given, "--every", kSecond));
  if (every < kSecond || every > kHour) return invalid("--every is from 1s to 1h");
  Shipper shipper(given.home.path, address, name, lower(trim(given.text("--region"))));
  if (given.has("--once")) {
    TRY_SET(const Shipper::Progress done, shipper.catch_up());
    if (!done.problem.empty()) return report_divergence(done);
    return cli::print_result(given,
                             Json::object({{"origin", shipper.origin()}, {"sent", done.sent}, {"records", done.size}}),
                             "Sent {} records; the database has {} of {}.", done.sent, done.size, shipper.origin());
  }
  // It may be ended at any moment, and must be, even while a server keeps it waiting.
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { ::_exit(cli::kDone); });
  std::signal(SIGPIPE, SIG_IGN);
  ApprovalRelay relay(given.home, shipper);
  TRY_SET(const Shipper::Progress last, keep_shipping(shipper, given.has("--no-requests") ? nullptr : &relay, every,
                                                      [](const std::string& news) { cli::complain(news); }));
  return report_divergence(last);
}

}  // namespace interlock::fleet
