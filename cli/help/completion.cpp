// Each script finds the command among the words typed so far, and offers its words or options from a table. Anything
// else, such as an option's value, is completed as a file.

#include "cli/help/help.h"

namespace interlock::cli {
namespace {

// What can be typed after these words.
struct Offer {
  std::string words;
  std::vector<Choice> choices;
  Strings valued;  // the options among them that take a value
};

Offer offer_after(const Manual& manual, const std::string& words, const Parameters& parameters) {
  Offer offer{words, choices_after(manual, words)};
  for (const Parameter& parameter : with(parameters, common_parameters())) {
    if (!is_option(parameter)) continue;
    offer.choices.push_back({parameter.name, parameter.help});
    if (parameter.kind != Parameter::Kind::flag) offer.valued.push_back(parameter.name);
  }
  return offer;
}

std::vector<Offer> all_offers(const Manual& manual) {
  std::vector<Offer> offers = {offer_after(manual, "", {flag("--version", "Print the version")})};
  for (const auto& [group, help] : manual.groups) offers.push_back(offer_after(manual, group, {}));
  for (const Command& command : manual.commands)
    offers.push_back(offer_after(manual, command.name, command.parameters));
  return offers;
}

// For bash and zsh: sets `offers` and `valued`, or fails if there is no such command.
std::string offers_function(const Manual& manual, bool with_help) {
  std::string text = "_interlock_offers() {\n  case $1 in\n";
  for (const Offer& offer : all_offers(manual)) {
    Strings items;
    for (const Choice& one : offer.choices)
      items.push_back(shell_quote(with_help ? one.word + ":" + one.help : one.word));
    text += fmt::format("    '{}') offers=({}); valued=' {} ' ;;\n", offer.words, join(items, " "),
                        join(offer.valued, " "));
  }
  return text + "    *) return 1 ;;\n  esac\n}\n\n";
}

// Goes through `typed`, and leaves `is_free` set if the next word is not ours to offer.
constexpr const char* kFindCommand = R"(  local -a offers
  local name='' valued word is_free=''
  _interlock_offers ''
  for word in "${typed[@]}"; do
    if [[ $is_free == rest || $word == -- ]]; then
      is_free=rest
    elif [[ -n $is_free ]]; then
      [[ $word == = ]] || is_free=''
    elif [[ $valued == *" $word "* ]]; then
      is_free=value
    elif _interlock_offers "${name:+$name }$word"; then
      name=${name:+$name }$word
    fi
  done
)";

std::string bash_script(const Manual& manual) {
  return "# shellcheck shell=bash\n" + offers_function(manual, false) +
         "_interlock() {\n  local -a typed=(\"${COMP_WORDS[@]:1:COMP_CWORD-1}\")\n" + kFindCommand + R"(  COMPREPLY=()
  [[ -z $is_free ]] || return 0
  local current=${COMP_WORDS[COMP_CWORD]}
  for word in "${offers[@]}"; do
    [[ $word == "$current"* && ($word != -* || $current == -*) ]] && COMPREPLY+=("$word")
  done
  return 0
}

complete -o default -F _interlock interlock
)";
}

std::string zsh_script(const Manual& manual) {
  return "#compdef interlock\n" + offers_function(manual, true) +
         "_interlock() {\n  local -a typed\n  typed=(${words[2,CURRENT-1]})\n" + kFindCommand +
         R"(  [[ $PREFIX == -* ]] || offers=(${offers:#-*})
  if [[ -n $is_free || ${#offers} == 0 ]]; then
    _files
  else
    _describe interlock offers
  fi
}

if [[ ${funcstack[1]} == _interlock ]]; then
  _interlock "$@"
else
  compdef _interlock interlock
fi
)";
}

std::string fish_quote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += contains("'\\", c) ? std::string{'\\', c} : std::string(1, c);
  return quoted + "'";
}

std::string fish_script(const Manual& manual) {
  Strings names;
  std::string rules;
  for (const Offer& offer : all_offers(manual)) {
    names.push_back(fish_quote(offer.words));
    for (const Choice& one : offer.choices) {
      const std::string what = one.word.starts_with("--") ? "-l " + one.word.substr(2) : "-f -a " + one.word;
      rules += fmt::format("complete -c interlock -n \"__interlock_at {}\" {}{} -d {}\n", names.back(), what,
                           includes(offer.valued, one.word) ? " -r" : "", fish_quote(one.help));
    }
  }
  return fmt::format(R"(function __interlock_at
    set -l name ''
    for word in (commandline -opc)[2..]
        test "$word" = --; and return 1
        set -l longer (string trim -- "$name $word")
        contains -- "$longer" {}; and set name $longer
    end
    test "$name" = "$argv[1]"
end

{})",
                     join(names, " "), rules);
}

}  // namespace

Result<std::string> completion_script(const Manual& manual, const std::string& shell) {
  if (shell == "bash") return bash_script(manual);
  if (shell == "zsh") return zsh_script(manual);
  if (shell == "fish") return fish_script(manual);
  return invalid("there is completion for bash, zsh and fish, and not for \"{}\"", shell);
}

}  // namespace interlock::cli
