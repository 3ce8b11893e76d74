#include "rules/shell/words/guesses.h"

namespace interlock::rules::shell {

bool looks_like_path(const Field& value) {
  const std::string_view text = value.text;
  return text.find_first_of("/.") != text.npos && text.find_first_not_of("0123456789.") != text.npos;
}

bool looks_like_host(const Field& value) {
  const std::string_view text = value.start().substr(0, value.start().find('/'));
  if (!contains(text, '.') || text.starts_with('.') || text.find_first_of(" =") != text.npos) return false;
  const bool has_port = contains(text, ':') && parse_count(text.substr(text.rfind(':') + 1));
  const bool numeric = std::ranges::count(text, '.') == 3 && text.find_first_not_of("0123456789.") == text.npos;
  return has_port || numeric || is_among(text, "*@*:*");
}

bool names_output(std::string_view option) {
  return is_among(lower(option),
                  "-o *-o -out* --out* *-out *-output *-out-* *-output-* *outfile* *-log *log*file* *log-path *-dest* "
                  "*-write* *-save* *-export* *-dump* *report*file* *report*dir* *-report *junit* *-xml *-html "
                  "*cache*dir* *cache*file* *cache*location *temp *tmp*dir* *temp*dir* *pid*file* *-build-dir");
}

bool names_input(std::string_view option) {
  return is_among(lower(option),
                  "*conf* *rcfile *ignore* *include* *exclude* *prefix *-cov *project *root* *require* *import*");
}

bool names_own_credentials(std::string_view option) {
  return is_among(lower(option), "--kubeconfig --identity-file --private-key --ssh-key --key-file --netrc-file");
}

bool names_server(std::string_view name) {
  return is_among(
      lower(name),
      "*host *hosts *hostname *server *proxy *url *uri *endpoint* *registry *addr *address *mirror *-remote");
}

}  // namespace interlock::rules::shell
