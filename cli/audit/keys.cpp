// The master key, and the service that may keep it.

#include "audit/layout.h"
#include "audit/write/master_change.h"
#include "cli/audit/commands.h"
#include "cli/describe.h"
#include "rules/load/residency.h"

namespace interlock::cli {
namespace {

using audit::KeyService;

Result<Strings> read_key_command(const rules::Node& document, std::string_view key, const std::string& file) {
  const rules::Node* node = document.find(key);
  if (node == nullptr)
    return invalid(R"({}: `{}` is missing; give its command as a list, such as ["age", "-d"])", file, key);
  TRY_SET(Strings argv, node->strings());
  if (const Result<void> right = audit::check_key_command(argv); !right) return node->error(right.error().message);
  return argv;
}

Result<KeyService> read_key_service(const std::string& file) {
  TRY_SET(const std::string bytes, read_file(file, rules::kMaxDocumentBytes));
  TRY_SET(const rules::Node document, rules::Node::parse(bytes, file));
  TRY(document.allow_keys({"wrap", "unwrap", "region", "timeout_seconds"}));
  KeyService service;
  TRY_SET(service.wrap, read_key_command(document, "wrap", file));
  TRY_SET(service.unwrap, read_key_command(document, "unwrap", file));
  TRY_SET(service.region, rules::read_region(document));
  TRY(document.read("timeout_seconds", service.timeout_seconds, 1, KeyService::kMaxSeconds));
  return service;
}

Result<int> print_master_change(const Invocation& given, const Result<Json>& changed) {
  TRY_SET(const Json done, as_unavailable(changed));
  const int64_t damaged = done["damaged"].integer();
  if (given.json) return print_json(done), damaged == 0 ? kDone : kNotRight;
  print_line("The master key is now {}, kept {} (record {}). It wraps {} keys.", done["master"],
             done["kept_by"] == Json("service") ? "by the key service" : "in the home's keys/master.key",
             done["record"], done["keys"].integer());
  if (done.find("keys") != nullptr) print_line("Copies of the keys in earlier backups still open with the old one.");
  if (damaged > 0) complain("{} keys were damaged before this, and are left as they were", damaged);
  return damaged == 0 ? kDone : kNotRight;
}

Result<int> rotate_master(const Invocation& given) {
  if (given.has_daemon()) return print_master_change(given, given.ask("keys.rotate"));
  TRY_SET(const audit::MasterFile file, audit::MasterFile::read(given.home.path));
  return print_master_change(given, audit::change_master_offline(given.home.path, file.service));
}

// As it does from the moment that a change to it can no longer be taken back.
bool keeps_master(const Home& home, const KeyService& service) {
  const Result<audit::MasterFile> file = audit::MasterFile::read(home.path);
  return file && file->service && file->service->id() == service.id();
}

Result<int> use_key_service(const Invocation& given) {
  if (given.has("FILE") == given.has("--local")) return invalid("name a key service's file, or give --local");
  std::optional<KeyService> service;
  if (given.has("FILE")) {
    TRY_SET(service, read_key_service(given.text("FILE")));
  }
  const bool is_new = service && !service->is_trusted();
  if (is_new) TRY(KeyService::trust(service->id()));
  const Json params = service ? Json().set("service", service->json()) : Json().set("local", true);
  const Result<Json> changed =
      given.has_daemon() ? given.ask("keys.rotate", params) : audit::change_master_offline(given.home.path, service);
  if (!changed && is_new && !keeps_master(given.home, *service)) service->distrust();
  return print_master_change(given, changed);
}

Result<int> trust_key_service(const Invocation& given) {
  const std::string id = lower(trim(given.text("ID")));
  TRY(KeyService::trust(id));
  return print_result(given, Json().set("trusted", id), "Interlock may now run those two commands as this user.");
}

Result<int> show_keys(const Invocation& given) {
  TRY_SET(const Json keys,
          given.has_daemon() ? given.ask("keys.show") : as_unavailable(audit::describe_keys(given.home.path)));
  if (given.json) return print_json(keys), kDone;
  Description text;
  text.field("Master", keys["master"].string() + (keys["rotating"].boolean() ? ", with a rotation under way" : ""));
  if (keys["kept_by"] == Json("service")) {
    text.field("Kept by",
               fmt::format("the key service {}{}", keys["service"], keys["trusted"].boolean() ? "" : ", NOT TRUSTED"));
    text.field("Wrap", audit::key_command_line(keys["wrap"].strings()));
    text.field("Unwrap", audit::key_command_line(keys["unwrap"].strings()));
    if (keys["region"].is_string()) text.field("Region", keys["region"].string());
  } else {
    text.field("Kept in", audit::master_key_path(given.home.path) + ", in the clear");
  }
  text.field("Keys", fmt::format("{}, and {} destroyed", keys["keys"], keys["destroyed"])).print();
  return kDone;
}

}  // namespace

Commands key_commands() {
  return {Command("keys show", "Show who keeps the master key", show_keys),
          Command("keys rotate", "Rewrap every key under a new master key", rotate_master),
          Command("keys use", "Rotate to a master key that a key service keeps, or back to a file", use_key_service,
                  "keys use kms.toml",
                  {operand("FILE", "The service's `wrap` and `unwrap` commands, in TOML",
                           Parameter::Kind::optional_operand),
                   flag("--local", "Keep it in the home, in the clear")}),
          Command("keys trust", "Let this user run the key service of a home that came from elsewhere",
                  trust_key_service, "keys trust 9f2c41d07be35a6688d1c0e47a5b93f0",
                  {operand("ID", "As `keys show` prints it. Read the commands first")})};
}

}  // namespace interlock::cli
