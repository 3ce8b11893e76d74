#include "rules/shell/syntax/braces.h"

#include <charconv>
#include <span>

#include "rules/text.h"

namespace interlock::rules::shell {
namespace {

using View = std::span<const Atom>;

bool is_plain(const Atom& atom) { return !atom.quoted && atom.expansion == nullptr; }
bool is_mark(const Atom& atom, std::string_view mark) { return is_plain(atom) && atom.text == mark; }

// With each unquoted brace and comma as an atom of its own.
Atoms with_marks(const Atoms& atoms, Budget& budget) {
  Atoms result;
  for (const Atom& atom : atoms) {
    if (!is_plain(atom)) result.push_back(atom);
    for (size_t at = 0; is_plain(atom) && at < atom.text.size() && budget.spend(sizeof(Atom));) {
      const size_t end = std::max(atom.text.find_first_of("{,}", at), at + 1);
      result.push_back({atom.text.substr(at, end - at)});
      at += result.back().text.size();
    }
  }
  return result;
}

Atoms without_marks(const Atoms& atoms) {
  Atoms result;
  for (const Atom& atom : atoms) {
    if (!result.empty() && is_plain(atom) && is_plain(result.back())) {
      result.back().text += atom.text;
    } else {
      result.push_back(atom);
    }
  }
  return result;
}

std::optional<int> integer(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// The items of 1..5, 01..10..3 or a..e; none if `text` is not of that form.
std::vector<Atoms> sequence(std::string_view text, Budget& budget) {
  const std::vector<std::string_view> ends = split(text, '.');
  if ((ends.size() != 3 && ends.size() != 5) || !ends[1].empty() || (ends.size() == 5 && !ends[3].empty())) return {};
  const bool letters = ends[0].size() == 1 && ends[2].size() == 1 && is_letter(ends[0][0]) && is_letter(ends[2][0]);
  const std::optional<int> first = letters ? ends[0][0] : integer(ends[0]);
  const std::optional<int> last = letters ? ends[2][0] : integer(ends[2]);
  const std::optional<int> stride = ends.size() == 5 ? integer(ends[4]) : 1;
  if (!first || !last || !stride) return {};
  // Between Z and a lie the backquote and the backslash, which bash goes on to interpret.
  if (letters && (*first < 'a') != (*last < 'a')) budget.exhaust();
  const auto padded = [](std::string_view end) {
    return (end.size() > 1 && end[0] == '0') || (end.size() > 2 && end.starts_with("-0"));
  };
  const size_t width = padded(ends[0]) || padded(ends[2]) ? std::max(ends[0].size(), ends[2].size()) : 0;
  const int64_t step = std::max<int64_t>(std::abs(int64_t{*stride}), 1) * (*first <= *last ? 1 : -1);
  std::vector<Atoms> items;
  for (int64_t n = *first; (step > 0 ? n <= *last : n >= *last) && budget.spend(Budget::kStep + width); n += step) {
    std::string item = letters ? std::string(1, static_cast<char>(n)) : std::to_string(n);
    if (item.size() < width) item.insert(n < 0 ? 1 : 0, width - item.size(), '0');
    items.push_back({{std::move(item)}});
    if (items.size() > kMaxFields) budget.exhaust();
  }
  return items;
}

struct Group {
  std::vector<Atoms> choices;  // none if the brace is an ordinary character
  size_t end = 0;
};

// `atoms` starts with an opening brace.
Group group_at(View atoms, Budget& budget) {
  Group group;
  size_t start = 1;
  for (size_t i = 1, depth = 0; i < atoms.size() && budget.spend(sizeof(Atom)); ++i) {
    const bool closes = is_mark(atoms[i], "}");
    if (is_mark(atoms[i], "{")) ++depth;
    if (depth > 0) {
      if (closes) --depth;
    } else if (closes && i == 2 && group.choices.empty() && is_plain(atoms[1]) && contains(atoms[1].text, "..")) {
      return {sequence(atoms[1].text, budget), i + 1};
    } else if (is_mark(atoms[i], ",") || (closes && !group.choices.empty())) {
      // Bash passes over a closing brace that comes before the first comma.
      group.choices.emplace_back(atoms.begin() + static_cast<ptrdiff_t>(start),
                                 atoms.begin() + static_cast<ptrdiff_t>(i));
      start = group.end = i + 1;
      if (closes) return group;
    }
  }
  return {};
}

void expand(const Atoms& atoms, size_t from, size_t depth, Budget& budget, std::vector<Atoms>& words) {
  if (depth > kMaxSyntaxDepth || words.size() > kMaxFields) budget.exhaust();
  for (const Atom& atom : atoms) budget.spend(sizeof(Atom) + atom.text.size());
  for (size_t open = from; open < atoms.size() && !budget.exhausted(); ++open) {
    if (!is_mark(atoms[open], "{")) continue;
    if (open == 0 && atoms.size() > 1 && is_mark(atoms[1], "}")) continue;  // find's {}
    const Group group = group_at(View(atoms).subspan(open), budget);
    for (const Atoms& choice : group.choices) {
      if (budget.exhausted()) return;
      Atoms word(atoms.begin(), atoms.begin() + static_cast<ptrdiff_t>(open));
      append(word, choice);
      word.insert(word.end(), atoms.begin() + static_cast<ptrdiff_t>(open + group.end), atoms.end());
      expand(word, open, depth + 1, budget, words);
    }
    if (!group.choices.empty()) return;
  }
  if (!budget.exhausted()) words.push_back(without_marks(atoms));
}

}  // namespace

Atoms atoms_of(const Word& word) {
  Atoms atoms;
  for (const Piece& piece : word.pieces) {
    atoms.push_back(piece.kind == Piece::Kind::text ? Atom{piece.text, piece.quoted} : Atom{"", piece.quoted, &piece});
  }
  return atoms;
}

std::vector<Atoms> expand_braces(const Word& word, Budget& budget) {
  const Atoms atoms = atoms_of(word);
  if (std::ranges::none_of(atoms, [](const Atom& atom) { return is_plain(atom) && contains(atom.text, '{'); })) {
    return {atoms};
  }
  std::vector<Atoms> words;
  expand(with_marks(atoms, budget), 0, 0, budget, words);
  return words;
}

}  // namespace interlock::rules::shell
