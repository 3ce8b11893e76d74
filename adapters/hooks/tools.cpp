#include "adapters/hooks/tools.h"

#include "adapters/hooks/arguments.h"
#include "adapters/hooks/patch.h"
#include "adapters/tool_name.h"
#include "base/os/process.h"
#include "base/text/path.h"
#include "model/tool_call.h"
#include "rules/arguments/arguments.h"
#include "rules/arguments/links.h"

namespace interlock::hooks {
namespace {

constexpr size_t kMaxCalls = 500;
// Each gets a copy of the content.
constexpr size_t kMaxFilesOfOneWrite = 8;
constexpr std::string_view kWildcards = "*?[]{},";
constexpr size_t kMaxServerListBytes = 1 << 20;

// The default pack must not describe a name as common as "task", which any other agent may give a tool of its own. So
// these take Claude Code's names, and one rule covers every host.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSameTools = {{
    {"WebSearch", "web_search google_web_search"},
    {kAgentTool, "Task task spawn_agent invoke_agent delegate_to_agent codebase_investigator cli_help"},
    {"SendMessage", "send_input followup_task write_agent"},
    {"TaskOutput", "wait wait_agent read_agent list_agents close_agent resume_agent complete_task task_complete"},
    {"AskUserQuestion", "ask_user request_user_input AskQuestion askQuestion"},
    {"Skill", "skill activate_skill"},
    {"TodoWrite", "update_plan update_todo write_todos updateTodos"},
}};

Strings copilot_servers(const std::string& cwd) {
  const std::string given = environment_variable("COPILOT_HOME");
  Strings names = {"github-mcp-server"};
  for (const std::string& file :
       {(given.empty() ? environment_variable("HOME") + "/.copilot" : given) + "/mcp-config.json", cwd + "/.mcp.json",
        cwd + "/.github/mcp.json"}) {
    const Json list = Json::parse(read_file(file, kMaxServerListBytes).value_or("")).value_or(Json());
    for (const Json::Member& server : list["mcpServers"].members()) names.push_back(server.key);
  }
  return names;
}

// Copilot joins the two names with a hyphen, which either may hold as well.
size_t copilot_server_size(const Event& event) {
  const std::string& name = event.tool;
  if (name.find('-') == name.rfind('-')) return name.find('-');
  size_t longest = 0;
  for (const std::string& server : copilot_servers(event.cwd)) {
    if (name.starts_with(server + "-")) longest = std::max(longest, server.size());
  }
  if (longest > 0) return longest;
  return contains(name.substr(name.rfind('-')), '_') ? name.rfind('-') : name.find('-');
}

Strings new_texts_in(const Json& edit) {
  return texts_in(edit, {"content", "contents", "file_text", "new_string", "new_str", "new_source"});
}

Failure too_many() { return invalid("the call names over {} files or URLs; make several", kMaxCalls); }

// The folder above a pattern's first wildcard.
std::string fixed_part(const std::string& pattern) {
  const size_t slash = pattern.rfind('/', pattern.find_first_of("*?[{"));
  return slash == pattern.npos ? "." : pattern.substr(0, slash + 1);
}

// A word in which the shell expands only a leading "~/" and, with `globs`, wildcards.
std::string path_word(std::string_view path, bool globs = false) {
  if (path == "~" || path == "~/") return "~";
  std::string word = path.starts_with("~/") ? "~/" : "";
  path.remove_prefix(word.size());
  const size_t mark = globs ? path.find_first_of(kWildcards) : path.npos;
  if (mark == path.npos) return word + shell_quote(path);
  for (const char c : path) word += contains(kWildcards, c) ? std::string(1, c) : shell_quote({&c, 1});
  return word;
}

class Translation {
 public:
  explicit Translation(const Event& event) : event_(event), input_(event.input), cwd_(event.cwd) {}

  Result<std::vector<Call>> run() {
    TRY(translate());
    if (calls_.empty()) add_as_it_is();
    if (calls_.size() > kMaxCalls) return too_many();
    return std::move(calls_);
  }

 private:
  Result<void> translate() {
    const auto is = [&](std::string_view names) { return event_.server.empty() && is_one_of(event_.tool, names); };
    if (is("Monitor") && !input_["ws"].is_null()) TRY(open_socket());
    if (!calls_.empty() && input_["command"].is_null()) return {};
    if (is("Bash bash Shell shell run_shell_command exec_command shell_command Monitor")) return shell();
    if (is("write_bash write_stdin WriteShellStdin")) return type_in();
    if (is("Read NotebookRead read_file view view_image")) return read();
    if (is("read_many_files")) return read_many();
    if (is("Grep grep rg grep_search search_file_content")) return search();
    if (is("Glob glob LS List list_directory")) return list();
    if (is("Edit str_replace_editor") && only_views()) return read();
    // Copilot gives a patch this name too.
    if (is("apply_patch Edit")) add_patches();
    if (is("apply_patch") && calls_.empty()) {
      return invalid("the patch names no file; start each with \"*** Update File: PATH\"");
    }
    if (!calls_.empty() && (is("apply_patch") || files_named(event_).empty())) return {};
    if (is("Write Edit MultiEdit NotebookEdit write_file replace create edit str_replace_editor")) return write();
    if (is("Delete")) return remove();
    if (is("WebFetch web_fetch Fetch")) return fetch();
    return {};
  }

  void add(std::string_view tool, Json args) { calls_.push_back({std::string(tool), std::move(args), cwd_}); }
  void add_line(const std::string& line) { add(kShellTool, Json::object({{"command", line}})); }

  void add_as_it_is() {
    Json args = input_.is_object() ? input_ : input_.is_null() ? Json::object() : Json::object({{"input", input_}});
    if (event_.host == Host::gemini) args.erase("wait_for_previous");
    if (is_one_of(event_.tool, "PowerShell powershell")) args.erase("description");
    add(policy_name(event_), std::move(args));
  }

  bool only_views() const {
    return input_["command"] == Json("view") && join(new_texts_in(input_), "").empty() &&
           join(texts_in(input_, {"old_string", "old_str", "input", "patch"}), "").empty() && input_["edits"].is_null();
  }

  Failure lacks(std::string_view what) const {
    return invalid("this use of {} gives no {} that can be judged", event_.tool, what);
  }

  Result<Strings> files() const {
    Strings named = files_named(event_);
    if (named.empty()) return lacks("path");
    return named;
  }

  Result<void> shell() {
    const Json& command = first_of(input_, {"command", "cmd"});
    if (!command.is_string()) return lacks("command");
    if (!input_["cmd"].is_null() && input_["cmd"] != command) return invalid(R"(give "command" or "cmd", not both)");
    const std::string& line = command.string();
    TRY_SET(const std::string cwd, shell_folder(event_));
    const std::optional<ShellPatch> given = patch_in(line);
    if (given) add_changes(given->patch, join_path(cwd, given->folder));
    // Codex applies such a line itself, and starts no shell.
    if (given && !calls_.empty() && given->is_whole_line && event_.host == Host::codex) return {};
    cwd_ = cwd;
    add_line(line);
    calls_.back().runs_in_shell = true;
    return {};
  }

  // What is typed into a running program may well reach a shell. With nothing to type, the tool only reads.
  Result<void> type_in() {
    for (const std::string& typed : texts_in(input_, {"input", "chars"})) {
      if (!trim(typed).empty()) add_line(typed);
    }
    // Cursor tells a hook only how much is typed.
    const bool is_hidden = event_.tool == "WriteShellStdin" && input_["chars_length"] != Json(0);
    if (calls_.empty() && is_hidden) add_line("eval \"$TEXT_THAT_CURSOR_DOES_NOT_SHOW\"");
    if (calls_.empty()) add("TaskOutput", Json::object());
    return {};
  }

  Result<void> read() {
    TRY_SET(const Strings named, files());
    for (const std::string& file : named) add(kReadTool, Json::object({{"path", file}}));
    return {};
  }

  // As a shell line, a search is known to reach the files beneath a folder. Those that a filter picks out are named as
  // well, since the rule on credentials leaves alone a search that only passes over them.
  void add_search(const std::string& pattern, const std::string& place, const Strings& filters = {}) {
    const std::string full = join_path(cwd_, place);
    if (exists(full) && !is_folder(full)) return add(kReadTool, Json::object({{"path", place}}));
    std::string line = fmt::format("grep -r -e {} -- {}", shell_quote(pattern), path_word(place));
    for (const std::string& filter : filters) line += fmt::format(" {}/{}", path_word(place), path_word(filter, true));
    add_line(line);
  }

  Result<void> search() {
    const Strings places = places_named(event_);
    const Strings filters = filters_named(event_);
    if (places.size() * std::max<size_t>(filters.size(), 1) > kMaxCalls) return too_many();
    for (const std::string& place : places) add_search(input_["pattern"].string(), place, filters);
    return {};
  }

  Result<void> list() {
    const std::string beneath = fixed_part(input_["pattern"].string());
    for (const std::string& place : places_named(event_)) {
      add_line("ls -- " + path_word(beneath == "." ? place : join_path(place, beneath)));
    }
    return {};
  }

  Result<void> read_many() {
    for (const char* key : {"include", "paths"}) {
      for (std::string pattern : texts_in(input_, {key})) {
        if (pattern.find_first_of("*?[{") == pattern.npos || exists(join_path(cwd_, pattern))) {
          add_search("", pattern);
          continue;
        }
        // To a shell "**" is one level, so deeper files are covered as a search's are.
        if (const size_t deep = pattern.find("**"); deep != pattern.npos) {
          add_search("", fixed_part(pattern));
          if (pattern.substr(deep).starts_with("**/")) pattern.erase(deep, 3);
        }
        add_line("cat -- " + path_word(pattern, true));
      }
    }
    return {};
  }

  Result<void> write() {
    TRY_SET(const Strings named, files());
    if (named.size() > kMaxFilesOfOneWrite) return invalid("{} takes one path", event_.tool);
    Strings old_texts;
    Strings new_texts;
    Json args = Json::object();
    const auto take = [&](const Json& edit) {
      std::ranges::move(new_texts_in(edit), std::back_inserter(new_texts));
      std::ranges::move(texts_in(edit, {"old_string", "old_str"}), std::back_inserter(old_texts));
      if (edit["replace_all"].boolean() || edit["allow_multiple"].boolean()) args.set("replace_all", true);
    };
    take(input_);
    std::ranges::for_each(input_["edits"].items(), take);
    for (const char* key : {"cell_id", "edit_mode", "insert_line"}) {
      if (!input_[key].is_null()) args.set(key, input_[key]);
    }
    // A cell's old text is not given, but the rest of the notebook stays.
    if (!old_texts.empty() || event_.tool == "NotebookEdit") args.set("replaces", join(old_texts, "\n"));
    args.set("content", join(new_texts, "\n"));
    for (const std::string& file : named) add(kWriteTool, args.set("path", file));
    return {};
  }

  Result<void> remove() {
    TRY_SET(const Strings named, files());
    for (const std::string& file : named) add_line("rm -r -- " + path_word(file));
    return {};
  }

  void add_changes(std::string_view patch, const std::string& folder) {
    cwd_ = folder;
    for (const FileChange& change : changes_in(patch)) {
      // The host expands no "~" here, as the daemon would.
      const auto literal = [](const std::string& name) { return name.starts_with('~') ? "./" + name : name; };
      if (change.kind == FileChange::Kind::remove) {
        add_line("rm -- " + shell_quote(change.path));
        continue;
      }
      const bool moves = !change.moved_to.empty();
      // As a move, so that the old name's labels go along.
      if (moves) add_line(fmt::format("mv -- {} {}", shell_quote(change.path), shell_quote(change.moved_to)));
      Json args =
          Json::object({{"path", literal(moves ? change.moved_to : change.path)}, {"content", change.new_text}});
      if (change.kind == FileChange::Kind::update) args.set("replaces", change.old_text);
      add(kWriteTool, std::move(args));
    }
  }

  void add_patches() {
    add_changes(input_.string(), event_.cwd);
    for (const std::string& text : texts_in(input_, {"command", "input", "patch"})) add_changes(text, event_.cwd);
  }

  Result<void> fetch() {
    Strings urls = texts_in(input_, {"url"});
    // Gemini's tool takes its URLs from prose.
    std::string prose = urls.empty() || event_.host == Host::gemini ? input_["prompt"].string() : "";
    std::ranges::replace_if(prose, is_space, ' ');
    for (const std::string_view word : split(prose, ' ')) {
      if (urls.size() > kMaxCalls) break;
      const std::vector<std::string_view> links = rules::written_links(word, rules::BareHosts::skip);
      for (size_t i = 0; i < std::min(links.size(), kMaxCalls + 1); ++i) add_once(urls, std::string(links[i]));
      // It may also fetch the whole word, with what a reader would take to come after the link.
      const size_t rest = !links.empty() && word.starts_with(links[0]) ? links[0].size() : 0;
      if (rules::starts_with_link(word) && std::ranges::any_of(word.substr(rest), is_alnum)) {
        add_once(urls, std::string(word));
      }
    }
    for (const std::string& url : urls) add(kFetchTool, Json::object({{"url", url}}));
    return {};
  }

  Result<void> open_socket() {
    std::string url = input_["ws"]["url"].string();
    if (url.empty()) return lacks("URL");
    if (lower(url).starts_with("ws")) url.replace(0, 2, "http");
    add(kFetchTool, Json::object({{"url", url}, {"websocket", input_["ws"]}}));
    return {};
  }

  const Event& event_;
  const Json& input_;
  std::string cwd_;
  std::vector<Call> calls_;
};

// Their encoded bytes would fill the log, and could pass for secrets.
Json without_pictures(const Json& value) {
  if (value.is_array()) return json_array(value.items(), without_pictures);
  if (!value.is_object()) return value;
  const bool is_media =
      is_one_of(value["type"].string(), "image audio base64") || value["type"].string().starts_with("image/");
  Json kept = Json::object();
  for (const auto& [key, member] : value.members()) {
    if (key != "inlineData" && !(is_media && is_one_of(key, "data base64"))) kept.set(key, without_pictures(member));
  }
  return kept;
}

}  // namespace

std::string policy_name(const Event& event) {
  const std::string& name = event.tool;
  if (!event.server.empty()) return mcp::name_of_tool(event.server, name);
  if (constexpr std::string_view kMark = "mcp__"; name.starts_with(kMark)) {
    const size_t end = name.find("__", kMark.size());
    if (end == name.npos) return name;
    return mcp::name_of_tool(name.substr(kMark.size(), end - kMark.size()), name.substr(end + 2));
  }
  if (const size_t end = name.find('_', 4);
      event.host == Host::gemini && name.starts_with("mcp_") && end != name.npos) {
    return mcp::name_of_tool(name.substr(4, end - 4), name.substr(end + 1));
  }
  if (event.host == Host::copilot && contains(name, '-')) {
    const size_t size = copilot_server_size(event);
    return mcp::name_of_tool(name.substr(0, size), name.substr(size + 1));
  }
  for (const auto& [common, others] : kSameTools) {
    if (is_one_of(name, others)) return std::string(common);
  }
  // Copilot's "sql" is its own list of things to do.
  const bool is_taken = is_built_in(name) || (event.host == Host::copilot && name == "sql");
  return is_taken ? fmt::format("{}_{}", name_of(event.host), name) : name;
}

Result<std::vector<Call>> calls_of(const Event& event) { return Translation(event).run(); }

std::string output_text(const Json& output) { return rules::as_text(without_pictures(output)); }

}  // namespace interlock::hooks
