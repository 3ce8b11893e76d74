// People and their keys, and the link by which a browser's key is enrolled.

#include <pwd.h>

#include <cstdio>

#include "cli/approvals/commands.h"
#include "cli/queue/sign_in.h"

namespace interlock::cli {
namespace {

using approvals::KeyFile;

std::string key_line(const Json& key) {
  const std::string& label = key["label"].string();
  return fmt::format("    key {}  {}{}{}, enrolled {}", key["id"], key["kind"], label.empty() ? "" : " (" + label + ")",
                     key["passphrase"].boolean() ? ", with a passphrase" : "", key["enrolled"]);
}

std::string consent_in_words(const Json& counts) {
  return fmt::format("{} grants and {} unused approvals", counts["grants"], counts["approvals"]);
}

bool is_any(const Json& counts) { return counts["grants"].integer() + counts["approvals"].integer() > 0; }

Result<int> print_people(const Invocation& given, const Json::Array& people) {
  if (given.json) return print_json(people), kDone;
  for (const Json& person : people) {
    std::string line = fmt::format("{}: {}", person["name"], join(person["roles"].strings(), ", "));
    if (!person["groups"].items().empty()) line += "; in " + join(person["groups"].strings(), ", ");
    if (const Json* user = person.find("user")) line += "; user " + User::of(static_cast<uid_t>(user->integer())).name;
    print_line(line);
    for (const Json& key : person["keys"].items()) {
      print_line(key_line(key));
      if (is_any(key["in_force"])) print_line("        revoking it would end " + consent_in_words(key["in_force"]));
    }
    if (is_any(person["ended"])) print_line("That ended {}.", consent_in_words(person["ended"]));
    if (person["keys"].items().empty()) {
      print_line("    no key yet: `interlock approvers key {0}`, or `interlock console --as {0}`", person["name"]);
    }
  }
  return kDone;
}

Result<int> list_people(const Invocation& given) {
  TRY_SET(const Json people, given.ask("approvers.list"));
  return print_people(given, people.items());
}

Strings comma_list(std::string_view text) {
  Strings names;
  for (const std::string_view name : split(text, ',')) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  return names;
}

Result<int> add_person(const Invocation& given) {
  Json params = Json::object({{"name", given.text("NAME")}});
  if (given.has("--roles")) params.set("roles", comma_list(given.text("--roles")));
  if (given.has("--groups")) params.set("groups", comma_list(given.text("--groups")));
  if (given.has("--user")) {
    const passwd* entry = ::getpwnam(given.text("--user").c_str());
    const std::optional<uint64_t> number = entry != nullptr ? entry->pw_uid : parse_count(given.text("--user"));
    if (!number) return invalid("this machine has no user \"{}\"", given.text("--user"));
    params.set("user", *number);
  }
  if (given.has("--has-passphrase") && !given.has("--public-key"))
    return invalid("--has-passphrase goes with --public-key");
  if (given.has("--public-key")) {
    params.set("key", trim(given.text("--public-key"))).set("label", "fleet");
    params.set("passphrase", given.has("--has-passphrase"));
  }
  TRY_SET(const Json person, given.ask("approvers.add", params));
  return print_people(given, {person});
}

Result<int> change_passphrase(const Invocation& given, const KeyFile& file, const std::string& path) {
  TRY_SET(const std::string present, read_passphrase(given, "--old-passphrase-file", "Present passphrase: "));
  TRY_SET(const SecretKey seed, file.unlock(present));
  TRY_SET(const KeyFile changed, make_key_file(given, seed));
  TRY(changed.write(path));
  return print_result(given, Json::object({{"file", path}}), "{}", "Changed the passphrase of " + path);
}

Result<int> make_key(const Invocation& given) {
  TRY_SET(const KeyPlace place, find_key(given, "NAME"));
  const auto& [name, path] = place;
  const bool is_protected = wants_passphrase(given);
  Json params = Json::object({{"name", name}, {"passphrase", is_protected}});
  if (exists(path)) {
    TRY_SET(const KeyFile present, KeyFile::read(path));
    TRY_SET(const Roster roster, adapters::ask_for_roster(given.home));
    const bool is_live = roster.holder_of(present.public_key()) != nullptr;
    if (is_live && !is_protected)
      return unavailable("{} has a key at {} already; revoke it to make another", name, path);
    if (is_live && present.has_passphrase()) return change_passphrase(given, present, path);
    if (!is_live && given.has("--key"))
      return unavailable("{} holds a key that is not enrolled here; name a new file", path);
    // A key that has lain open may have been copied, so it is replaced rather than locked.
    if (is_live) params.set("replaces", present.public_key());
  }
  TRY_SET(const KeyFile file, make_key_file(given, SecretKey::random()));
  const std::string draft = path + ".next";
  TRY(file.write(draft));
  const Result<Json> person = given.ask("approvers.add_key", params.set("key", file.public_key()));
  if (!person) return std::remove(draft.c_str()), Failure(person.error());
  if (std::rename(draft.c_str(), path.c_str()) != 0) return system_failure("move the new key to", path);
  if (!given.json) print_line("The key is in " + path);
  return print_people(given, {Json(*person).set("file", path)});
}

Result<int> revoke_person(const Invocation& given) {
  TRY_SET(const Json person, given.ask("approvers.revoke", given.params({"--key"}).set("name", given.text("NAME"))));
  return print_result(given, person, "Revoked {}{}. That ended {}, and any unused link to the console.",
                      given.has("--key") ? "that key of " : "", person["name"], consent_in_words(person["ended"]));
}

Result<int> print_console_link(const Invocation& given) {
  TRY(given.refuse_empty("--as", "a name"));
  TRY_SET(const Json link, given.ask("console.link", given.params({"--as"})));
  if (given.json) return print_json(link), kDone;
  complain("open this link within 10 minutes. It works once, and lets that browser act as {}", link["approver"]);
  print_line(link["url"].string());
  return kDone;
}

}  // namespace

Commands approver_commands() {
  const Parameter name = operand("NAME", "The person");
  return {
      Command("approvers list", "List who is enrolled, and their keys", list_people),
      Command(
          "approvers add", "Enrol a person, or change their roles, groups or user", add_person,
          "approvers add sam --roles approve,review --groups security",
          {name, option("--roles", "LIST", "Of approve, review and administer (approve)"),
           option("--groups", "LIST", "That rules can ask for"), option("--user", "USER", "Their user on this machine"),
           option("--public-key", "KEY", "Also enrol this key of theirs, as `fleet key` printed it on their machine"),
           flag("--has-passphrase", "On their word, that key has one")}),
      Command("approvers key", "Make and enrol a key for the terminal, or change its passphrase", make_key,
              "approvers key sam --passphrase",
              {operand("NAME", "The person (the one that this user is)", Parameter::Kind::optional_operand),
               flag("--passphrase", "Protect it with one"), option("--passphrase-file", "FILE", "Read that from here"),
               option("--old-passphrase-file", "FILE", "And the one that it has now"),
               option("--key", "FILE", "Keep the key here")}),
      Command("approvers revoke", "Revoke a person, or one of their keys", revoke_person,
              "approvers revoke sam --key 3fa41c09d2",
              {name, option("--key", "ID", "Only this key, and the grants and unused approvals that it signed")})};
}

Commands console_commands() {
  return {Command(
      "console", "Print a one-time link that lets a browser into the console", print_console_link, "console --as dana",
      {option("--as", "NAME", "The approver whom the browser will act as (else you). For administrators")})};
}

}  // namespace interlock::cli
