#include "adapters/mcp/names.h"

#include <unistd.h>

#include "base/crypto/crypto.h"
#include "base/os/files.h"
#include "base/text/path.h"

namespace interlock::mcp {
namespace {

constexpr size_t kMaxServerNameBytes = 64;
constexpr size_t kMaxStatBytes = 4096;

// What may stand between an agent and a server that it starts.
constexpr std::string_view kWrappers = "sh bash dash zsh ksh fish env timeout nice nohup setsid stdbuf sudo uv uvx";
// Words of a command that start a server and do not name it.
constexpr std::string_view kLaunchers =
    "env sh bash node nodejs npx npm pnpm pnpx yarn bun bunx deno tsx python uv uvx pipx docker podman go cargo java"
    " dotnet ruby run exec dlx tool x timeout";
constexpr std::string_view kOptionsWithValues =
    "-e --env --env-file -v --volume --mount --name --network -w --workdir --user --with --python --index-url"
    " --registry --cache --require --import";
// Parts of a name or path that say nothing about which server it is.
constexpr std::string_view kFillers =
    "mcp server servers modelcontextprotocol index main cli app dist build src lib bin js mjs cjs ts py jar sh";

// The words of `text` that are not among `fillers`, joined by hyphens.
std::string significant_words(std::string_view text, std::string_view fillers) {
  std::string spaced = lower(text);
  std::ranges::replace_if(spaced, [](char c) { return !is_alnum(c); }, ' ');
  Strings words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty() && !is_one_of(word, fillers)) words.emplace_back(word);
  }
  return join(words, "-").substr(0, kMaxServerNameBytes);
}

// From the last part of a path, package or image that says anything, without its version.
std::string name_from_word(std::string_view word) {
  const std::vector<std::string_view> parts = split(word, '/');
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    std::string name = significant_words(part->substr(0, part->find_first_of("@:=", 1)), kFillers);
    if (!name.empty()) return name;
  }
  return "";
}

bool is_launcher(std::string_view word) {
  const std::string_view program = file_name(word);
  return is_one_of(program.substr(0, program.find_last_not_of("0123456789.") + 1), kLaunchers);
}

}  // namespace

std::string usual_session() {
  std::string pid = std::to_string(::getppid());
  while (true) {
    // PID (NAME) STATE PARENT …, where NAME may hold anything.
    const std::string stat = read_file("/proc/" + pid + "/stat", kMaxStatBytes).value_or("");
    const size_t open = stat.find('(');
    const size_t close = stat.rfind(") ");
    if (open == stat.npos || close == stat.npos) return "mcp";
    if (!is_one_of(stat.substr(open + 1, close - open - 1), kWrappers)) break;
    pid = split(std::string_view(stat).substr(close), ' ').at(2);
  }
  const std::string link = "/proc/" + pid + "/cwd";
  return is_folder(link) ? "mcp-" + to_hex(sha256({resolve_path(link)})).substr(0, 8) : "mcp";
}

std::string name_from_command(const Strings& argv) {
  for (size_t at = 0; at < argv.size(); ++at) {
    const std::string& word = argv[at];
    if (word == "-c") break;  // a program's text follows
    if (is_one_of(word, kOptionsWithValues)) ++at;
    const bool is_setting = contains(word, '=') && !contains(word, "==");
    if (word.starts_with('-') || is_setting || parse_count(word) || is_launcher(word)) continue;
    // Later words are the server's own arguments, such as a folder that happens to be called "github".
    const std::string name = name_from_word(word);
    return name.empty() ? "server" : name;
  }
  return "server";
}

std::string name_from_host(std::string_view host) {
  const std::string name = significant_words(host, "mcp api www");
  return name.empty() ? "server" : name;
}

Result<void> check_server_name(std::string_view name) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_.", c); };
  if (name.empty() || name.size() > kMaxServerNameBytes || !std::ranges::all_of(name, is_plain) ||
      contains(name, "__") || name.ends_with('_')) {
    return invalid(R"(--name takes up to {} letters, digits, "-", "." and single inner "_")", kMaxServerNameBytes);
  }
  return {};
}

std::string name_of_method(std::string_view server, std::string_view method) {
  return name_of_tool(server, "-" + std::string(method)).replace(name_of_tool(server, "").size(), 1, kMethodMark);
}

}  // namespace interlock::mcp
