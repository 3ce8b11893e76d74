// Agents' own storage. The host's half of a copy is done here, with the operator's rights.

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

#include "base/text/path.h"
#include "cli/agents/commands.h"
#include "sandbox/storage/tree_writer.h"

namespace interlock::cli {
namespace {

using sandbox::Piece;

Result<Json> storage_params(const Invocation& given) {
  return given.numbers({"--user"}, UINT32_MAX - 1, Json().set("agent", given.text("AGENT")));
}

// As with cp, this stands for what is in the folder.
bool names_contents(const std::string& typed) { return typed == "." || typed.ends_with("/."); }

volatile std::sig_atomic_t copy_is_interrupted = 0;

// The first such signal lets a copy be undone. A second ends the program at once.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int) { copy_is_interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) ::sigaction(number, &action, nullptr);
}

// One copy, from the operator's side.
class Transfer {
 public:
  static Result<Transfer> open(const Invocation& given) {
    // An unset shell variable must not choose a whole folder.
    if (given.text("FROM").empty() || (given.has("TO") && given.text("TO").empty())) return invalid("a path is empty");
    if (!is_utf8(given.text("FROM") + given.text("TO"))) return invalid("the paths that you name must be UTF-8");
    TRY_SET(net::RpcClient daemon, adapters::connect_as_operator(given.home));
    return Transfer(std::move(daemon));
  }

  Result<Json> ask(std::string_view method, Json params) {
    return as_unavailable(daemon_.call(method, std::move(params)));
  }

  // From the root, so that no part of it can be a link that an agent has laid.
  sandbox::Location on_host(const std::string& typed) const {
    return {root_.get(), "/",
            normal_path(typed.starts_with('/') ? typed : join_path(current_folder(), typed)).substr(1)};
  }

  void count(const sandbox::Pieces& pieces) {
    for (const Piece& piece : pieces) {
      files_ += piece.is_file() ? 1 : 0;
      bytes_ += piece.kind == Piece::Kind::end ? piece.offset : 0;
      if (piece.kind == Piece::Kind::left_out)
        left_out_.push(Json::object({{"path", piece.path}, {"why", piece.bytes}}));
    }
  }

  Result<void> receive(sandbox::TreeWriter& writer, const std::string& to) {
    while (copy_is_interrupted == 0) {
      TRY_SET(const Json step, ask("storage.next", Json().set("host", to)));
      TRY_SET(sandbox::Pieces pieces, as_unavailable(sandbox::pieces_from(step["pieces"])));
      if (pieces.empty()) return as_unavailable(writer.finish());
      TRY(as_unavailable(writer.write(pieces)));
      count(pieces);
    }
    return unavailable("interrupted, so nothing was copied");
  }

  int report(const Invocation& given, const std::string& to) const {
    for (const Json& one : left_out_.items()) {
      if (!given.json) complain("left out {}: {}", one["path"], one["why"]);
    }
    const Json done = Json::object({{"to", to}, {"files", files_}, {"bytes", bytes_}, {"left_out", left_out_}});
    return print_result(given, done, "Copied {} files, {} bytes, to {}", files_, bytes_, to);
  }

 private:
  explicit Transfer(net::RpcClient daemon) : daemon_(std::move(daemon)) {}

  net::RpcClient daemon_;
  Fd root_{::open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)};
  int64_t files_ = 0;
  int64_t bytes_ = 0;
  Json left_out_ = Json::Array();
};

Result<int> copy_into_storage(const Invocation& given) {
  TRY_SET(Json params, storage_params(given));
  TRY_SET(Transfer transfer, Transfer::open(given));
  const sandbox::Location from = transfer.on_host(given.text("FROM"));
  sandbox::TreeReader reader(from, given.home.path);
  // Before the daemon is asked, so that a wrong path leaves no record of a copy.
  TRY_SET(sandbox::Pieces pieces, as_unavailable(reader.next()));
  params.set("path", given.text("TO")).set("name", names_contents(given.text("FROM")) ? "" : file_name(from.name()));
  params.set("into_folder", given.text("TO").ends_with('/')).set("replace", given.has("--replace"));
  TRY_SET(const Json begun, transfer.ask("storage.copy_in", params));
  while (true) {
    transfer.count(pieces);
    TRY(transfer.ask("storage.next", Json().set("pieces", to_json(pieces)).set("host", from.name())));
    if (pieces.empty()) return transfer.report(given, begun["path"].string());
    TRY_SET(pieces, as_unavailable(reader.next()));
  }
}

Result<int> copy_out_of_storage(const Invocation& given) {
  TRY_SET(Json params, storage_params(given));
  TRY_SET(Transfer transfer, Transfer::open(given));
  TRY_SET(const Json begun, transfer.ask("storage.copy_out", params.set("path", given.text("FROM"))));
  const std::string name(names_contents(given.text("FROM")) ? "" : file_name(normal_path(begun["path"].string())));
  TRY_SET(const sandbox::Location to,
          as_unavailable(destination_of(transfer.on_host(given.text("TO", ".")), name, given.text("TO").ends_with('/'),
                                        given.has("--replace"))));
  const mode_t mask = ::umask(0);
  ::umask(mask);
  sandbox::TreeWriter writer(
      to, {.replace = given.has("--replace"), .confine_links = true, .mask = mask, .undoable = true});
  catch_interruptions();
  if (const Result<void> copied = transfer.receive(writer, to.name()); !copied) {
    writer.undo();
    return Failure(copied.error());
  }
  writer.keep();
  return transfer.report(given, to.name());
}

Result<int> list_storage(const Invocation& given) {
  TRY_SET(const Json list, given.ask("storage.list"));
  const auto mebibytes = [](const Json& bytes) {
    return bytes.is_null() ? "" : fmt::format("{} MiB", bytes.integer() >> 20);
  };
  const Strings headings = {"agent", "user", "state", "used", "size", "problem"};
  return print_list(given, list, "No agent has storage of its own yet.", headings, [&](const Json& one) -> Strings {
    const char* state = !one["encrypted"].boolean() ? "PLAINTEXT" : one["locked"].boolean() ? "locked" : "in use";
    return {one["agent"].string(),        one["user"].dump(),           state,
            mebibytes(one["used_bytes"]), mebibytes(one["size_bytes"]), one["error"].string()};
  });
}

Result<int> delete_storage(const Invocation& given) {
  if (!given.has("--yes")) return invalid("this destroys the agent's files and their key for good; add --yes to go on");
  TRY_SET(const Json params, storage_params(given));
  TRY_SET(const Json done, given.ask("storage.delete", params));
  return print_result(given, done, "{}",
                      done["found"].boolean() ? "Destroyed. The agent's next command starts in an empty /workspace."
                                              : "That agent has no storage.");
}

}  // namespace

Commands storage_commands() {
  const Parameter agent = operand("AGENT", "A named agent, or default");
  const Parameter user = option("--user", "UID", "Whose `default` agent (the daemon's own user's)");
  const Parameter replace = flag("--replace", "Write over files that are there already");
  return {Command("storage list", "List each agent's storage, its size, and whether it is locked", list_storage),
          Command("storage copy-in", "Copy a file or folder into an agent's /workspace, following no link",
                  copy_into_storage, "storage copy-in builder shop",
                  {agent, operand("FROM", "On this machine. FOLDER/. stands for what is in it"),
                   operand("TO", "Within /workspace (its top)", Parameter::Kind::optional_operand), replace, user}),
          Command("storage copy-out", "Copy a file or folder out of an agent's /workspace, following no link",
                  copy_out_of_storage, "storage copy-out builder shop/dist",
                  {agent, operand("FROM", "Within /workspace. A dot stands for all that is in it"),
                   operand("TO", "On this machine (the current folder)", Parameter::Kind::optional_operand), replace,
                   user}),
          Command("storage delete", "Destroy an agent's files and their key, and keep the agent", delete_storage,
                  "storage delete builder --yes", {agent, flag("--yes", "Go on, although it cannot be undone"), user})};
}

}  // namespace interlock::cli
