#include "engine/tools/settings_text.h"
#include "model/settings/tool_variables.h"
#include "tests/support/catch.h"

namespace interlock::engine {

TEST_CASE("a URL loses its secrets and nothing else") {
  const std::map<std::string, std::string> cases = {
      {"https://a.example/simple", "https://a.example/simple"},
      {"https://a.example:8443/@corp/", "https://a.example:8443/@corp/"},
      {"https://me@corp.example:pw@a.example/@corp/", "https://a.example/@corp/"},
      {"https://me:p/w#?@a.example/x?key=1", "https://a.example/x"},
      {"https://me:pw/@nexus/x", "https://nexus/x"},
      {"'https://me:p'w@a.example', \"sparse+https://t@b.example/\"",
       "'https://a.example', \"sparse+https://b.example/\""},
      {"https://a.example,https://me:p,w@b.example|direct", "https://a.example,https://b.example|direct"},
      {"https://a.example/t/token", "https://a.example"},
      {"https://", "https://"},
      {"/usr/bin:/opt/node@20/bin", "/usr/bin:/opt/node@20/bin"}};
  for (const auto& [given, kept] : cases) CHECK(without_url_secrets(given) == kept);
}

TEST_CASE("a token of a known form is masked in a mirror's path, and the line stays") {
  const std::string token = std::string("ghp") + "_k3J9xQ2mV8pL4nR7tY1wB6cD5fG0hZaSeUiO";
  const std::string kept =
      keep_settings("registry=https://a.example/" + token + "/\n", SettingsForm::lines, "registry");
  CHECK(kept.starts_with("registry=https://a.example/"));
  CHECK(!contains(kept, token));
}

TEST_CASE("XML that is not whole gives no settings") {
  CHECK(keep_settings("<a><b>1</b><c/></a>", SettingsForm::xml, "a/b") == "<a><b>1</b>\n</a>\n");
  for (const char* text : {"<a><b>1</b>", "<a><b>1</b><!-- </a>", "</a></a>", "<", "<>"})
    CHECK(keep_settings(text, SettingsForm::xml, "a/b").empty());
}

}  // namespace interlock::engine
