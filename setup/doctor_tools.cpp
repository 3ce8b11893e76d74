// Whether a name means the same program inside a sandbox as it does in the user's shell.

#include "model/settings/tool_variables.h"
#include "setup/capture.h"
#include "setup/doctor.h"

namespace interlock::setup {
namespace {

constexpr Millis kToolsTimeout = 20 * kSecond;
constexpr size_t kMaxVersionBytes = 300;

// A line for each that is found: its name, path and version, with tabs between them. The system's own folders are the
// same files inside and out, so their programs are not started.
constexpr const char* kToolsScript = R"sh(
for name in python3 pip uv conda node npm pnpm yarn go cargo rustc java mvn gradle ruby git cc; do
  path=$(command -v "$name") || continue
  case $path:$name in
    /usr/bin/* | /bin/*) said= ;;
    *:go) said=$(go version 2>&1 </dev/null) ;;
    *:java) said=$(java -version 2>&1 </dev/null) ;;
    *) said=$("$name" --version 2>&1 </dev/null) ;;
  esac
  printf '%s\n' "$said" | {
    while read -r line; do case $line in *[0-9].[0-9]* | interlock:*) break ;; esac; done
    printf '%s\t%s\t%s\n' "$name" "$path" "$line"
  }
done
)sh";

struct FoundTool {
  std::string path, version;
  std::string text() const { return version.empty() ? path : fmt::format("{} ({})", path, version); }
  bool operator==(const FoundTool&) const = default;
};
using FoundTools = std::map<std::string, FoundTool>;

FoundTools tools_in(const std::string& output) {
  FoundTools tools;
  for (const std::string_view line : split(output, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() >= 3)
      tools[std::string(fields[0])] = {printable(fields[1]), printable(shorten(fields[2], kMaxVersionBytes))};
  }
  return tools;
}

Result<FoundTools> tools_inside(const Examination& exam, const Json& environment) {
  Json params = Json::object({{"command", "sh"}, {"stdin", kToolsScript}, {"timeout_ms", kToolsTimeout}});
  TRY_SET(const Json result, exam.exec(params.set("environment", environment)));
  if (result["verdict"] != Json("allow")) return invalid("the policy does not allow it: {}", result["reason"].string());
  if (result["outcome"] != Json("exited")) return unavailable("{}", result["message"].string());
  return tools_in(result["stdout"].string());
}

// Each as "NAME is A outside, and B inside".
Strings differences(const FoundTools& outside, const FoundTools& inside) {
  Strings lines;
  for (const auto& [name, tool] : outside) {
    const auto other = inside.find(name);
    if (other != inside.end() && other->second == tool) continue;
    lines.push_back(fmt::format("{} is {} outside, and {} inside", name, tool.text(),
                                other != inside.end() ? other->second.text() : "missing"));
  }
  return lines;
}

}  // namespace

void examine_tools(Examination& exam) {
  if (exam.lacks_grant) return exam.skip("tools", "a named agent gets none of your toolchains");
  Result<Capture> asked = Capture::start(kToolsScript, exam.workspace(), "", {}, kToolsTimeout);
  if (!asked) return exam.skip("tools", asked.error().message);
  const Captured said = asked->finish();
  if (!said.code) return exam.skip("tools", "your tools took too long to give their versions");
  const FoundTools outside = tools_in(said.out);
  if (outside.empty()) return exam.skip("tools", "your PATH has none of the usual ones");
  const Result<FoundTools> inside = tools_inside(exam, own_tool_variables());
  if (!inside) return exam.skip("tools", inside.error().message);
  const Strings unlike = differences(outside, *inside);
  for (const std::string& line : unlike) {
    exam.gap("tools", line,
             "add the folder that it is installed in to `folders` under [sandbox], and any variable that it needs to "
             "`environment`; a named agent or an `image` gets none of your toolchains otherwise");
  }
  if (!unlike.empty()) return;
  Strings names;
  for (const auto& tool : outside) names.push_back(tool.first);
  exam.pass("tools", fmt::format("`interlock run` has the same {} as this shell", join(names, ", ")));

  const Result<FoundTools> usual = tools_inside(exam, Json());
  for (const std::string& line : usual ? differences(outside, *usual) : Strings()) {
    exam.gap("tools", "For hooks and clients, which do not have this shell's variables, " + line,
             "start the daemon from this shell, or set PATH in `environment` under [sandbox]");
  }
}

}  // namespace interlock::setup
