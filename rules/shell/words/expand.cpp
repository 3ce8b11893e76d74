#include "rules/shell/words/expand.h"

#include <fnmatch.h>

#include "rules/shell/words/glob.h"

namespace interlock::rules::shell {
namespace {

constexpr std::string_view kBlanks = " \t\n";

// ${x#pattern} and its three kin. Short values only, since each cut is tried.
std::optional<std::string> trimmed(const std::string& value, std::string_view operation, const Word& pattern) {
  const std::string glob(bare_text(pattern));
  const bool ascii = std::ranges::all_of(value, [](char c) { return c > 0; });
  if (glob.empty() || glob.size() > 64 || glob[0] == '~' || contains(glob, '(') || value.size() > 256 || !ascii)
    return {};
  const bool front = operation[0] == '#';
  for (size_t i = 0; i <= value.size(); ++i) {
    const size_t size = operation.size() == 2 ? value.size() - i : i;
    const size_t cut = front ? size : value.size() - size;
    const std::string head = value.substr(0, cut);
    const std::string tail = value.substr(cut);
    if (::fnmatch(glob.c_str(), (front ? head : tail).c_str(), 0) == 0) return front ? tail : head;
  }
  return value;
}

// Bash expands braces first, on the text as written, so $x{a,b} means $xa $xb and {$,}x means $x.
bool forms_expansion(const Word& word, const Atoms& atoms) {
  const auto has_brace = [](const Piece& piece) { return !piece.quoted && contains(piece.text, '{'); };
  for (size_t i = 0; i < atoms.size(); ++i) {
    const Atom& atom = atoms[i];
    if (atom.quoted || atom.text.empty()) continue;
    const Piece* before = i > 0 && !atoms[i - 1].quoted ? atoms[i - 1].expansion : nullptr;
    const bool lengthens = before != nullptr && is_name(before->source.substr(1)) && (is_word_character(atom.text[0]));
    const size_t dollar = atom.text.find('$');
    const bool opens = dollar != std::string::npos && (dollar + 1 < atom.text.size() || i + 1 < atoms.size());
    if (lengthens || opens) return std::ranges::any_of(word.pieces, has_brace);
  }
  return false;
}

}  // namespace

// Gathers the fields of one word.
class Expander::Builder {
 public:
  Builder(const Scope& scope, Budget& budget, bool splitting) : scope_(scope), budget_(budget), splitting_(splitting) {}

  void text(std::string_view text, bool quoted) {
    if (!budget_.spend(text.size() + 1)) return;
    if (values_) after_ += text;
    if (field_.kind == Field::Kind::beneath) {
      suffix_ += text;
      if (stays_beneath(suffix_)) return;
      field_ = Field::unknown(field_.text + "/*" + suffix_);
      return;
    }
    field_.text += text;
    if (splitting_) pattern_ += quoted ? escape_glob(text) : std::string(text);
    started_ |= quoted || !text.empty();
  }

  void value(const Field& value, bool quoted) {
    if (!budget_.spend(value.text.size() + sizeof(Field))) return;
    const bool splits = splitting_ && !quoted;
    if (!value.known()) {
      values_ = field_.known() ? value.values : nullptr;
      before_ = field_.text;
    }
    if (value.kind == Field::Kind::beneath && field_.is("")) {
      field_ = value;
      started_ = true;
    } else if (!value.known() || (splits && scope_.find("IFS") != nullptr && !survives_separators(value.text))) {
      unknown(value, splits);
    } else if (splits) {
      split_on_blanks(value.text);
    } else {
      text(value.text, true);
    }
  }

  // Between the items of "$@".
  void separate() { splitting_ ? end_field() : text(" ", true); }

  Fields finish() {
    started_ |= !splitting_;
    end_field();
    return std::move(fields_);
  }

 private:
  bool survives_separators(std::string_view text) const {
    const Fields* separators = scope_.value("IFS");
    return separators != nullptr && separators->size() == 1 && separators->front().known() &&
           separators->front().text.size() < 16 &&
           text.find_first_of(separators->front().text + std::string(kBlanks)) == text.npos;
  }

  void unknown(const Field& value, bool splits) {
    if (field_.known()) field_.fixed = field_.text.size() + (splits ? 0 : value.start().size());
    field_.kind = Field::Kind::unknown;
    field_.splits |= splits;
    field_.text += value.text;
    started_ = true;
  }

  void split_on_blanks(std::string_view value) {
    while (!value.empty() && !budget_.exhausted()) {
      const size_t blank = value.find_first_of(kBlanks);
      const std::string_view piece = value.substr(0, blank);
      text(piece, contains(piece, '\\') && !has_wildcard(piece));
      if (blank == value.npos) return;
      end_field();
      value.remove_prefix(blank + 1);
    }
  }

  void end_field() {
    if (!std::exchange(started_, false)) return;
    if (splitting_ && field_.known()) {
      for (Field& match : expand_glob(pattern_, scope_.folders, scope_.wide_globs, budget_)) {
        budget_.spend(Budget::kStep);
        fields_.push_back(std::move(match));
      }
    } else {
      field_.values = whole_values();
      fields_.push_back(field_);
    }
    if (fields_.size() > kMaxFields) budget_.exhaust();
    field_ = {};
    pattern_.clear();
    suffix_.clear();
    values_ = nullptr;
    after_.clear();
  }

  std::shared_ptr<const Strings> whole_values() {
    if (!values_ || (before_.empty() && after_.empty())) return values_;
    Strings whole;
    for (const std::string& value : *values_) {
      if (!budget_.spend(whole.emplace_back(before_ + value + after_).size())) break;
    }
    return std::make_shared<const Strings>(std::move(whole));
  }

  const Scope& scope_;
  Budget& budget_;
  bool splitting_;
  Fields fields_;
  Field field_;
  std::string pattern_;  // field_.text, with what was quoted escaped
  std::string suffix_;
  // Those of the field's one unknown piece, and the text around that.
  std::shared_ptr<const Strings> values_;
  std::string before_;
  std::string after_;
  bool started_ = false;
};

Fields Expander::fields(const Word& word) {
  Builder builder(scope_, budget_, true);
  for (const Atoms& atoms : expand_braces(word, budget_)) {
    if (forms_expansion(word, atoms)) handler_.opaque("braces put an expansion together");
    add(atoms, builder);
    builder.separate();
  }
  return builder.finish();
}

Field Expander::single(const Word& word) {
  Builder builder(scope_, budget_, false);
  add(atoms_of(word), builder);
  return builder.finish().front();
}

void Expander::evaluate(const Field& expression) {
  const std::string& text = expression.text;
  if (expression.known()) check_subscripts(text);
  const bool assigns = contains(text, '=') || contains(text, "++") || contains(text, "--");
  for (const std::string& name : tokens(text, " \t\n+-*/%<>=!&|^~?:;,()[]{}$\"'")) {
    if (!is_name(name) || !budget_.spend(Budget::kStep)) continue;
    // A variable's value is itself evaluated, and may assign others.
    const Fields* value = scope_.value(name);
    const std::string held = value != nullptr ? joined(*value).text : "";
    budget_.spend(held.size());
    if (contains(held, '=') && budget_.spend(scope_.variable_count() * 64)) scope_.forget_all();
    if (assigns) handler_.assign(name, {Field::unknown("$" + name)}, scope_);
  }
}

void Expander::check_subscripts(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '[' && (depth > 0 || is_word_character(text[i - 1]))) ++depth;
    if (depth > 0 && (text[i] == '`' || text.substr(i).starts_with("$("))) {
      return handler_.opaque("a subscript holds a command");
    }
    // After a quote, the bracket may not be the closing one.
    if (depth > 0 && contains("'\"\\", text[i])) depth = text.size();
    if (depth > 0 && text[i] == ']') --depth;
  }
}

void Expander::add(const Atoms& atoms, Builder& builder) {
  for (const Atom& atom : atoms) {
    if (budget_.exhausted()) return;
    if (atom.expansion == nullptr && atom.quoted) {
      builder.text(atom.text, true);
    } else if (atom.expansion == nullptr) {
      add_text(atom.text, &atom == &atoms.front(), &atom == &atoms.back(), builder);
    } else if (budget_.enter()) {
      const Fields items = value_of(*atom.expansion);
      budget_.leave();
      for (const Field& item : items) {
        if (&item != items.data()) builder.separate();
        builder.value(item, atom.quoted);
      }
    }
  }
}

// A tilde counts at the start of a word, and after the "=" of a word that looks like an assignment.
void Expander::add_text(std::string_view text, bool first, bool last, Builder& builder) {
  const size_t equals = text.find('=');
  const size_t start = equals != text.npos && is_name(text.substr(0, equals)) ? equals + 1 : 0;
  const size_t end = text.find_first_of("/:", start);
  if (first && text.substr(start).starts_with('~') && (last || end != text.npos)) {
    const std::string_view prefix = text.substr(start, end - start);
    builder.text(text.substr(0, start), false);
    builder.value(tilde(prefix.substr(1)), true);
    text.remove_prefix(start + prefix.size());
  }
  builder.text(text, false);
}

Field Expander::tilde(std::string_view user) const {
  const std::optional<Fields> home = look_up(user == "+" ? "PWD" : "HOME");
  if (home && home->size() == 1) {
    const Field& folder = home->front();
    if (user.empty() || user == "+") return folder;
    if (folder.is("/home/" + std::string(user)) || (user == "root" && folder.is("/root"))) return folder;
  }
  return Field::unknown("~" + std::string(user));
}

Fields Expander::value_of(const Piece& piece) {
  if (piece.kind == Piece::Kind::parameter) return parameter(piece);
  if (piece.kind == Piece::Kind::arithmetic) {
    evaluate(single(piece.operand));
    return {Field::unknown(piece.source)};
  }
  Stream output = handler_.substitute(piece, scope_);
  if (piece.kind == Piece::Kind::process) return {{"/dev/fd/63"}};
  if (output.kind == Stream::Kind::names && (output.fields.size() == 1 || !piece.quoted)) return output.fields;
  if (output.kind != Stream::Kind::printed || !output.fields.front().known()) return {Field::unknown(piece.source)};
  std::string& text = output.fields.front().text;
  text.erase(text.find_last_not_of('\n') + 1);
  return output.fields;
}

std::optional<Fields> Expander::look_up(const std::string& name) const {
  if (name == "PWD" && scope_.find(name) == nullptr && scope_.folders.size() == 1) return Fields{{scope_.folders[0]}};
  const std::optional<uint64_t> position = parse_count(name);
  const bool positional = name == "*" || position.value_or(0) > 0;
  const Fields* items = scope_.value(positional ? "@" : name);
  if (items == nullptr) return {};
  for (const Field& item : *items) budget_.spend(item.text.size() + sizeof(Field));
  if (position.value_or(0) == 0) return *items;
  // After a field that may split, positions are not known.
  for (size_t i = 0; i < items->size(); ++i) {
    if (i + 1 == *position || (*items)[i].kind == Field::Kind::beneath) return Fields{(*items)[i]};
    if ((*items)[i].splits) return {};
  }
  return Fields{Field()};
}

Fields Expander::parameter(const Piece& piece) {
  const std::string& operation = piece.operation;
  const Field index = piece.index.empty() ? Field{"0"} : single(piece.index.front());
  const Field operand = single(piece.operand);
  evaluate(index);
  if (operation == ":") evaluate(operand);
  if (operation == "@P") handler_.opaque("a variable is expanded as a prompt, which can run commands");

  const Field unknown = Field::unknown(piece.source);
  std::optional<Fields> items = look_up(piece.text);
  if (operation == "=" || operation == ":=") handler_.assign(piece.text, {unknown}, scope_);
  if (operation == "indirect" && contains(piece.source, '=')) scope_.forget_all();
  if (!items) return {unknown};
  if (piece.text == "@" || index.is("@")) return operation.empty() ? *items : Fields{unknown};
  if (piece.text == "*" || index.is("*")) {
    return {operation.empty() && scope_.find("IFS") == nullptr ? joined(*items) : unknown};
  }
  if (!index.is("0") || items->empty()) return {unknown};

  const Field& value = items->front();
  if (operation.empty()) return {value};
  if (!value.known()) {
    const std::string_view extension = bare_text(piece.operand);
    const bool loses_extension = operation == "%" && is_among(extension, ".*") && is_name(extension.substr(1));
    return {value.kind == Field::Kind::beneath && loses_extension ? value : unknown};
  }
  if (!value.text.empty() && is_among(operation, ":- :? := - ? =")) return {value};
  if (is_among(operation, "# ## % %%") && budget_.spend(value.text.size() * value.text.size())) {
    if (const auto rest = trimmed(value.text, operation, piece.operand)) return {{*rest}};
  }
  return {unknown};
}

}  // namespace interlock::rules::shell
