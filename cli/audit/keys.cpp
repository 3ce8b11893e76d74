// The master key, and the service that may keep it.

#include <unistd.h>

#include "audit/layout.h"
#include "audit/read/reader.h"
#include "audit/read/recorded_region.h"
#include "audit/write/master_change.h"
#include "cli/audit/audit.h"
#include "cli/describe.h"
#include "cli/print.h"
#include "model/region.h"
#include "rules/policy/residency.h"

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

// Whoever can open the home has the keys already, so no role is asked for.
Result<Json> change_master_alone(const Home& home, const std::optional<KeyService>& service) {
  const Json fields = Json::object({{"by", User::of(::geteuid()).name}, {"offline", true}});
  if (service && !exists(audit::database_path(home.path)))
    return audit::start_with_service(home.path, *service, fields);
  {
    TRY_SET(Database snapshot, audit::open_snapshot(home.path));
    TRY_SET(const std::optional<std::string> region, audit::recorded_region(snapshot));
    if (service) TRY(check_same_region(region.value_or(""), service->region, "this key service"));
  }
  TRY_SET(const std::unique_ptr<audit::Log> log, audit::Log::open(home.path));
  return audit::change_master(*log, service, fields);
}

Result<int> print_master_change(const Invocation& given, const Result<Json>& changed) {
  TRY_SET(const Json done, of_log(changed));
  const int64_t damaged = done["damaged"].integer();
  if (given.json) return print_json(done), damaged == 0 ? kDone : kNotRight;
  print_line(fmt::format("The master key is now {}, kept {} (record {}). It wraps {} keys.", done["master"].string(),
                         done["kept_by"] == Json("service") ? "by the key service" : "in the home's keys/master.key",
                         done["record"].integer(), done["keys"].integer()));
  if (done.find("keys") != nullptr) print_line("Copies of the keys in earlier backups still open with the old one.");
  if (damaged > 0) complain(fmt::format("{} keys were damaged before this, and are left as they were", damaged));
  return damaged == 0 ? kDone : kNotRight;
}

Result<int> rotate_master(const Invocation& given) {
  if (has_daemon(given.home)) return print_master_change(given, ask_daemon(given.home, "keys.rotate"));
  TRY_SET(const audit::MasterFile file, audit::MasterFile::read(given.home.path));
  return print_master_change(given, change_master_alone(given.home, file.service));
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
      has_daemon(given.home) ? ask_daemon(given.home, "keys.rotate", params) : change_master_alone(given.home, service);
  if (!changed && is_new && !keeps_master(given.home, *service)) service->distrust();
  return print_master_change(given, changed);
}

Result<int> trust_key_service(const Invocation& given) {
  const std::string id = lower(trim(given.text("ID")));
  TRY(KeyService::trust(id));
  given.json ? print_json(Json().set("trusted", id))
             : print_line("Interlock may now run those two commands as this user.");
  return kDone;
}

Result<int> show_keys(const Invocation& given) {
  TRY_SET(const Json keys,
          has_daemon(given.home) ? ask_daemon(given.home, "keys.show") : of_log(audit::describe_keys(given.home.path)));
  if (given.json) return print_json(keys), kDone;
  Description text;
  text.field("Master", keys["master"].string() + (keys["rotating"].boolean() ? ", with a rotation under way" : ""));
  if (keys["kept_by"] == Json("service")) {
    text.field("Kept by", fmt::format("the key service {}{}", keys["service"].string(),
                                      keys["trusted"].boolean() ? "" : ", NOT TRUSTED"));
    text.field("Wrap", audit::key_command_line(keys["wrap"].strings()));
    text.field("Unwrap", audit::key_command_line(keys["unwrap"].strings()));
    if (keys["region"].is_string()) text.field("Region", keys["region"].string());
  } else {
    text.field("Kept in", audit::master_key_path(given.home.path) + ", in the clear");
  }
  text.field("Keys", fmt::format("{}, and {} destroyed", keys["keys"].integer(), keys["destroyed"].integer())).print();
  return kDone;
}

}  // namespace

Commands key_commands() {
  return {{"keys show", "Show who keeps the master key", "keys show", {}, show_keys},
          {"keys rotate", "Rewrap every key under a new master key", "keys rotate", {}, rotate_master},
          {"keys use",
           "Rotate to a master key that a key service keeps, or back to a file",
           "keys use kms.toml",
           {operand("FILE", "The service's `wrap` and `unwrap` commands, in TOML", Parameter::Kind::optional_operand),
            flag("--local", "Keep it in the home, in the clear")},
           use_key_service},
          {"keys trust",
           "Let this user run the key service of a home that came from elsewhere",
           "keys trust 9f2c41d07be35a6688d1c0e47a5b93f0",
           {operand("ID", "As `keys show` prints it. Read the commands first")},
           trust_key_service}};
}

}  // namespace interlock::cli
