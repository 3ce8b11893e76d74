// Which of a remote's branches a push would change, replace or delete.
#include "rules/shell/effects/describer.h"
#include "rules/shell/git/git_files.h"

namespace interlock::rules::shell {
namespace {

constexpr std::string_view kAnyBranch = "*";

std::string branch_in(std::string_view reference) {
  for (const std::string_view prefix : {"refs/heads/", "heads/"}) {
    if (reference.starts_with(prefix)) return std::string(reference.substr(prefix.size()));
  }
  return reference == "refs/*" ? std::string(kAnyBranch) : std::string(reference);
}

class Push {
 public:
  Push(const Arguments& arguments, const std::string& folder, const Context& context)
      : arguments_(arguments),
        folder_(folder),
        context_(context),
        config_(read_git_config(folder, context.places.home)) {
    const bool elsewhere =
        given("--git-dir") || any_is_among(context.changed, "*/.git */.git/config */.git/refs/remotes/*");
    if (!elsewhere && !any_is_among(context.changed, "*/.git/HEAD")) current_ = git_current_branch(folder);
    // A new branch may have an upstream that the files do not show yet.
    if (!elsewhere && context.scope.branch.folders == Folders{folder} && !is_mode("upstream tracking"))
      current_ = context.scope.branch.name;
    remote_ = chosen_remote();
    const std::string known = elsewhere ? "" : git_default_branch(folder, remote_);
    defaults_ = known.empty() ? Strings{"main", "master", "trunk"} : Strings{known};
    add_each_once(defaults_, context.places.remotes.default_branches);
  }

  bool overwrites_default() const {
    if (given("--mirror") || includes(config_.values("remote", remote_, "mirror"), "true")) return true;
    Fields refspecs(arguments_.operands.begin() + (arguments_.operands.empty() ? 0 : 1), arguments_.operands.end());
    if (given("--all")) refspecs.push_back({"refs/heads/*"});
    if (refspecs.empty() && given("--tags")) return false;
    if (refspecs.empty()) {
      for (const std::string& refspec : config_.values("remote", remote_, "push")) refspecs.push_back({refspec});
    }
    if (!refspecs.empty()) return std::ranges::any_of(refspecs, [&](const Field& each) { return overwrites(each); });
    const bool may_hold_refspec = !arguments_.operands.empty() && arguments_.operands.front().splits;
    if (!forced()) return false;
    return may_hold_refspec || is_mode("matching") || is_default(current_) || is_upstream_default(current_);
  }

  bool changes_only_topics() const {
    const auto is_given = [&](const std::string& option) { return given(option); };
    const auto is_setting = [](const GivenOption& option) { return includes(option.option->spellings, "-c"); };
    // A push option can ask the server to merge.
    if (std::ranges::any_of(tokens("--mirror --all --tags --follow-tags --delete --prune -o --recurse-submodules"),
                            is_given) ||
        std::ranges::any_of(arguments_.options, is_setting) || !config_.complete || is_mode("matching") ||
        !config_.values("remote", remote_, "mirror").empty() || !config_.values("remote", remote_, "push").empty() ||
        !config_.values("push", "", "pushoption").empty())
      return false;
    const Strings follows = config_.values("push", "", "followtags");
    if (any_is_among(follows, "true yes on 1") &&
        (includes(context_.changed, kSomeTags) || git_may_have_new_tags(folder_)))
      return false;
    const Fields& operands = arguments_.operands;
    if (operands.size() < 2) return goes_to_topic(current_);
    return operands[1].text != "tag" &&
           std::all_of(operands.begin() + 1, operands.end(), [&](const Field& one) { return names_topic(one); });
  }

 private:
  bool given(std::string_view option) const { return includes(arguments_.spellings, option); }
  bool forced() const { return given("--force") || given("--force-with-lease"); }

  // A setting on the line may be this one.
  bool is_mode(std::string_view modes) const {
    const auto sets_it = [&](const GivenOption& option) {
      return option.value && lower(option.value->text).starts_with("push.default=");
    };
    const Strings values = config_.values("push", "", "default");
    return std::ranges::any_of(arguments_.options, sets_it) || (!values.empty() && is_among(values.back(), modes));
  }

  std::string chosen_remote() const {
    if (!arguments_.operands.empty()) return arguments_.operands.front().text;
    for (const Strings& names :
         {config_.values("branch", current_, "pushremote"), config_.values("remote", "", "pushdefault"),
          config_.values("branch", current_, "remote")}) {
      if (!names.empty()) return names.back();
    }
    return "origin";
  }

  bool is_default(std::string_view pattern) const {
    const auto matches = [&](const std::string& branch) { return matches_wildcard(pattern, branch); };
    return pattern.empty() || std::ranges::any_of(defaults_, matches);
  }

  // In its other modes git pushes a branch under its own name, or refuses.
  bool is_upstream_default(const std::string& branch) const {
    if (config_.complete && !is_mode("upstream tracking")) return false;
    const auto is_it = [&](const std::string& reference) { return is_default(branch_in(reference)); };
    return std::ranges::any_of(config_.values("branch", branch, "merge"), is_it);
  }

  bool overwrites(const Field& refspec) const {
    const bool plus = refspec.start().starts_with('+');
    const Field rest = refspec.after(plus ? 1 : 0);
    const bool deletes = given("--delete") || (rest.start().starts_with(':') && rest.text != ":") ||
                         (given("--prune") && (contains(rest.text, '*') || rest.text == ":"));
    if (!plus && !forced() && !deletes) return false;
    const size_t colon = rest.text.rfind(':');
    const bool names_target = colon != std::string::npos;
    if (!rest.known()) {
      // What follows a colon is the target, whatever stands before it.
      const std::string target = names_target ? rest.text.substr(colon + 1) : "$";
      if (target.find_first_of("$`(){}") == std::string::npos) return is_default(branch_in(target));
      const std::string start = branch_in(rest.start().substr(rest.start().find(':') + 1));
      return start.starts_with("refs/") ? !start.starts_with("refs/tags/") : is_default(start + "*");
    }
    if (names_target) return is_default(branch_in(rest.text.substr(colon + 1)));
    if (is_among(rest.text, "HEAD @")) return is_default(current_);
    return is_default(branch_in(rest.text)) || (!deletes && is_upstream_default(branch_in(rest.text)));
  }

  bool is_topic(const std::string& branch) const { return is_topic_branch(branch, defaults_); }

  bool goes_to_topic(const std::string& branch) const {
    const auto is_it = [&](const std::string& reference) { return is_topic(branch_in(reference)); };
    return is_topic(branch) && !git_is_alias(folder_, branch) &&
           (!is_mode("upstream tracking") || std::ranges::all_of(config_.values("branch", branch, "merge"), is_it));
  }

  bool names_topic(const Field& refspec) const {
    const std::string text = refspec.text.substr(refspec.text.starts_with('+') ? 1 : 0);
    const size_t colon = text.rfind(':');
    const std::string source = text.substr(0, colon);
    // "$(git branch --show-current)" is how agents say HEAD.
    const bool is_current =
        refspec.known() ? is_among(text, "HEAD @")
                        : includes(Strings{"$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)"}, text);
    if (is_current) return goes_to_topic(current_);
    if (!refspec.known() || source.empty()) return false;
    const bool may_be_tag = is_among(source, "refs/tags/* tags/*") || git_has_tag(folder_, source) ||
                            (includes(context_.changed, kSomeTags) && !is_among(source, "HEAD @"));
    if (may_be_tag) return false;
    if (colon == text.npos) return goes_to_topic(branch_in(source));
    return is_topic(branch_in(text.substr(colon + 1))) && !git_has_tag(folder_, text.substr(colon + 1));
  }

  const Arguments& arguments_;
  const std::string& folder_;
  const Context& context_;
  GitConfig config_;
  std::string current_;  // empty if it is not known
  std::string remote_;
  Strings defaults_;
};

}  // namespace

bool overwrites_default_branch(const Arguments& push, const Folders& folders, const Context& context) {
  if (includes(push.spellings, "--dry-run") && !includes(push.spellings, "--no-dry-run")) return false;
  return std::ranges::any_of(folders.empty() ? Folders{""} : folders, [&](const std::string& folder) {
    return Push(push, folder, context).overwrites_default();
  });
}

bool pushes_topic_branches(const Arguments& push, const Folders& folders, const Context& context) {
  return !folders.empty() && std::ranges::all_of(folders, [&](const std::string& folder) {
    return Push(push, folder, context).changes_only_topics();
  });
}

}  // namespace interlock::rules::shell
