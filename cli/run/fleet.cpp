// `interlock fleet`. The work is done by interlock-fleet, in fleet/.

#include "cli/handover.h"
#include "cli/queue/answering.h"
#include "cli/review/review.h"

namespace interlock::cli {
namespace {

const Strings kPayloadFilters = {"--destination", "--file", "--principal", "--text"};

Result<int> in_fleet_program(const char* command, const Invocation& given) {
  for (const auto& [name, values] : given.given) {
    // An unset shell variable must not quietly choose another database, or every host.
    if (includes(values, std::string())) return invalid("{} needs a value, and was given nothing", name);
  }
  return hand_over("interlock-fleet", command, given);
}

std::vector<Parameter> envelope_filters() {
  std::vector<Parameter> filters = filter_parameters();
  std::erase_if(filters, [](const Parameter& filter) { return includes(kPayloadFilters, filter.name); });
  return filters;
}

Parameter database_option() {
  return option("--db", "URL", "The PostgreSQL database, as postgresql://USER@HOST/NAME (else $INTERLOCK_FLEET_DB)");
}

Commands fleet_log_commands() {
  const Parameter database = database_option();
  const Parameter host = option("--host", "HOST", "Only this host, by its name or origin");
  return {
      {"fleet setup",
       "Create the schema, and the roles for hosts, reviewers and approvers",
       "fleet setup --db postgresql://admin@db.corp.example/fleet",
       {database},
       [](const Invocation& given) { return in_fleet_program("setup", given); }},
      {"fleet ship",
       "Send this host's records to the database, and carry its requests and their votes",
       "fleet ship --db postgresql://web1@db.corp.example/fleet",
       {database, flag("--once", "Send the records that there are, and exit"),
        option("--name", "NAME", "What this host is called, from its first contact on (the machine's name)"),
        option("--region", "REGION", "Where the database is; it must be the policy's region, if that has one"),
        option("--every", "TIME", "The pause between batches (1s). From 5s on, it hangs up while no request waits"),
        flag("--no-requests", "Send records alone, and leave requests to be answered on this host")},
       [](const Invocation& given) { return in_fleet_program("ship", given); }},
      {"fleet query", "List the records of all hosts that match", "fleet query --verdict deny --from 7d",
       with(with({database, host}, envelope_filters()),
            {option("--limit", "N", "Only the first N"), flag("--newest", "The newest first")}),
       [](const Invocation& given) { return in_fleet_program("query", given); }},
      {"fleet status",
       "Show each host's last record, lag and policy",
       "fleet status",
       {database, host},
       [](const Invocation& given) { return in_fleet_program("status", given); }},
      {"fleet verify",
       "Check every host's rows against its checkpoints, and the keys that are pinned here",
       "fleet verify --pinned-only",
       {database, host, flag("--pinned-only", "Report a host that has no pin, instead of pinning the database's key"),
        option("--silent-after", "TIME", "Report a host whose last record is older (15m)")},
       [](const Invocation& given) { return in_fleet_program("verify", given); }},
      {"fleet pin",
       "Pin hosts' keys on this machine, or list those that are",
       "fleet pin hosts.keys",
       {operand("KEY", "What `audit key` prints on a host, or a file with one on each line",
                Parameter::Kind::optional_operand),
        option("--name", "NAME", "The name that the database has for it"),
        flag("--retired", "It has gone for good, so its silence and its alarms are no news"),
        flag("--replace", "Forget what was pinned and verified of it before")},
       [](const Invocation& given) { return in_fleet_program("pin", given); }}};
}

Commands fleet_queue_commands() {
  const std::vector<Parameter> database = {database_option()};
  const std::vector<Parameter> reader = with(database, voter_parameters());
  return {
      {"fleet key", "Make an approver's key on this machine, and print the line that enrols it on a host",
       "fleet key --as dana --passphrase", with(voter_parameters(), {flag("--passphrase", "Protect it with one")}),
       [](const Invocation& given) { return in_fleet_program("key", given); }},
      {"fleet queue", "List the calls that are waiting on any host", "fleet queue --as dana", reader,
       [](const Invocation& given) { return in_fleet_program("queue", given); }},
      {"fleet show", "Show a held call in full, and why it is held", "fleet show k3f9qd2x",
       with({request_operand()}, reader), [](const Invocation& given) { return in_fleet_program("show", given); }},
      {"fleet approve", "Let a call that is held on any host run once", "fleet approve k3f9qd2x",
       with(vote_parameters(true), database),
       [](const Invocation& given) { return in_fleet_program("approve", given); }},
      {"fleet deny", "Refuse a call that is held on any host", "fleet deny k3f9qd2x --note 'not today'",
       with(vote_parameters(false), database), [](const Invocation& given) { return in_fleet_program("deny", given); }},
      {"fleet watch", "Show every host's queue live, and answer with one key", "fleet watch --as dana", reader,
       [](const Invocation& given) { return in_fleet_program("watch", given); }},
      {"fleet console", "Serve every host's queue to your own browser, and print its link", "fleet console --as dana",
       with(reader, {option("--port", "PORT", "On loopback (a steady one). 0 picks one")}),
       [](const Invocation& given) { return in_fleet_program("console", given); }}};
}

}  // namespace

Commands fleet_commands() {
  Commands commands = fleet_log_commands();
  for (Command& command : fleet_queue_commands()) commands.push_back(std::move(command));
  return commands;
}

}  // namespace interlock::cli
