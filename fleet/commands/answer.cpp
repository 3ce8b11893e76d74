// `fleet key`, and the commands that show and answer the fleet's requests.

#include "cli/print.h"
#include "cli/queue/answering.h"
#include "fleet/commands/commands.h"
#include "fleet/queue/requests.h"
#include "model/people/roster.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

std::string approver_name(const Invocation& given) {
  return lower(trim(given.has("--as") ? given.text("--as") : User::of(::geteuid()).name));
}

std::string approver_key_path(const Invocation& given) {
  return given.has("--key") ? resolve_path(given.text("--key"))
                            : approvals::KeyFile::path_in(given.home.path, approver_name(given));
}

}  // namespace

Result<int> make_key(const Invocation& given) {
  const std::string name = approver_name(given);
  if (!is_plain_name(name)) return invalid("give --as a name of 1 to 64 letters, digits and \"._@-\"");
  const std::string path = approver_key_path(given);
  const bool is_protected = given.has("--passphrase") || given.has("--passphrase-file");
  if (!exists(path)) {
    TRY_SET(const std::string passphrase, is_protected ? new_passphrase(given) : "");
    TRY_SET(const approvals::KeyFile made, approvals::KeyFile::make(SecretKey::random(), passphrase));
    TRY(made.write(path));
  }
  TRY_SET(const approvals::KeyFile file, approvals::KeyFile::read(path));
  if (is_protected && !file.has_passphrase())
    return unavailable("{} has lain without a passphrase; remove it, and make another", path);
  if (given.json) {
    print_json(Json::object(
        {{"name", name}, {"key", file.public_key()}, {"passphrase", file.has_passphrase()}, {"file", path}}));
    return kDone;
  }
  complain(fmt::format("the key is in {}. An administrator runs this on each host:", path));
  print_line(fmt::format("interlock approvers add {} --public-key {}{}", name, file.public_key(),
                         file.has_passphrase() ? " --has-passphrase" : ""));
  return kDone;
}

Result<std::unique_ptr<FleetRequests>> open_requests(const Invocation& given) {
  TRY_SET(Address address, Address::of(given));
  const std::string path = approver_key_path(given);
  if (!exists(path))
    return unavailable("{0} has no key at {1}; make one with `interlock fleet key --as {0}`", approver_name(given),
                       path);
  TRY_SET(Voter voter, Voter::unlock(given, approver_name(given), path));
  TRY_SET(Pins pins, Pins::open(given.home));
  auto requests = std::make_unique<FleetRequests>(std::move(address), std::move(pins), std::move(voter));
  TRY(requests->follow());
  for (const std::string& reason : requests->left_out()) complain(reason);
  return requests;
}

Result<int> answer_with(Answering command, const Invocation& given) {
  TRY_SET(const std::unique_ptr<FleetRequests> requests, open_requests(given));
  const Strings told = requests->left_out();
  Result<int> done = command(given, *requests, [&] { return requests->voter(); });
  for (const std::string& reason : requests->left_out()) {
    if (!includes(told, reason)) complain(reason);
  }
  return done;
}

}  // namespace interlock::fleet
