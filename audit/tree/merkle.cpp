#include "audit/tree/merkle.h"

#include <bit>

namespace interlock::audit {
namespace {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  uint64_t middle() const { return begin + std::bit_floor(size() - 1); }
};

Result<Digest> range_hash(Range range, const NodeSource& nodes) {
  if (std::has_single_bit(range.size())) return nodes({std::countr_zero(range.size()), range.begin / range.size()});
  TRY_SET(const Digest left, range_hash({range.begin, range.middle()}, nodes));
  TRY_SET(const Digest right, range_hash({range.middle(), range.end}, nodes));
  return node_hash(left, right);
}

// Narrows `range` to the half that holds leaf `index`, and adds the other half's hash to `proof`.
Result<void> descend(Range& range, uint64_t index, const NodeSource& nodes, Proof& proof) {
  Range kept{range.begin, range.middle()};
  Range other{range.middle(), range.end};
  if (index >= range.middle()) std::swap(kept, other);
  TRY_SET(const Digest sibling, range_hash(other, nodes));
  proof.insert(proof.begin(), sibling);
  range = kept;
  return {};
}

// The way from a node to the root: its position in its row, and the last position in that row.
struct Climb {
  uint64_t position = 0;
  uint64_t last = 0;

  void up() {
    position >>= 1;
    last >>= 1;
  }
  // Goes up past the next sibling, and tells whether that was on the left.
  bool pass_sibling() {
    const bool on_left = position % 2 == 1 || position == last;
    while (on_left && position % 2 == 0 && position != 0) up();
    up();
    return on_left;
  }
};

}  // namespace

Strings proof_texts(const Proof& proof) {
  Strings texts;
  for (const Digest& hash : proof) texts.push_back(to_base64(bytes_of(hash)));
  return texts;
}

std::string proof_lines(const Proof& proof) { return proof.empty() ? "" : join(proof_texts(proof), "\n") + "\n"; }

Digest leaf_hash(std::string_view record) { return sha256({std::string_view("\0", 1), record}); }

Digest node_hash(const Digest& left, const Digest& right) { return sha256({"\1", bytes_of(left), bytes_of(right)}); }

Result<Frontier> Frontier::load(uint64_t size, const NodeSource& nodes) {
  Frontier frontier;
  while (frontier.size_ < size) {
    const uint64_t end = frontier.size_ + std::bit_floor(size - frontier.size_);
    TRY_SET(const Digest root, range_hash({frontier.size_, end}, nodes));
    frontier.roots_.push_back(root);
    frontier.size_ = end;
  }
  return frontier;
}

std::vector<Digest> Frontier::append(const Digest& leaf) {
  std::vector<Digest> completed;
  Digest top = leaf;
  for (int merges = std::countr_one(size_++); merges > 0; --merges) {
    top = completed.emplace_back(node_hash(roots_.back(), top));
    roots_.pop_back();
  }
  roots_.push_back(top);
  return completed;
}

Digest Frontier::root() const {
  if (roots_.empty()) return sha256({});
  Digest root = roots_.back();
  for (size_t i = roots_.size() - 1; i > 0; --i) root = node_hash(roots_[i - 1], root);
  return root;
}

Result<Proof> prove_inclusion(uint64_t index, uint64_t size, const NodeSource& nodes) {
  Proof proof;
  for (Range range{0, size}; range.size() > 1;) TRY(descend(range, index, nodes, proof));
  return proof;
}

Result<Proof> prove_consistency(uint64_t old_size, uint64_t size, const NodeSource& nodes) {
  Proof proof;
  Range range{0, size};
  while (range.end != old_size) TRY(descend(range, old_size - 1, nodes, proof));
  // The verifier already has the subtree that we arrived at only if that is the whole old tree.
  if (range.begin != 0) {
    TRY_SET(const Digest shared, range_hash(range, nodes));
    proof.insert(proof.begin(), shared);
  }
  return proof;
}

bool verify_inclusion(uint64_t index, uint64_t size, const Digest& leaf, const Proof& proof, const Digest& root) {
  if (index >= size) return false;
  Climb climb{index, size - 1};
  Digest hash = leaf;
  for (const Digest& sibling : proof) {
    if (climb.last == 0) return false;
    hash = climb.pass_sibling() ? node_hash(sibling, hash) : node_hash(hash, sibling);
  }
  return climb.last == 0 && hash == root;
}

bool verify_consistency(uint64_t old_size, uint64_t size, const Digest& old_root, const Proof& proof,
                        const Digest& root) {
  if (old_size == 0 || old_size > size) return false;
  if (old_size == size) return proof.empty() && old_root == root;
  if (proof.empty()) return false;
  Climb climb{old_size - 1, size - 1};
  while (climb.position % 2 == 1) climb.up();
  size_t next = 0;
  Digest old_hash = std::has_single_bit(old_size) ? old_root : proof[next++];
  Digest hash = old_hash;
  for (; next < proof.size(); ++next) {
    if (climb.last == 0) return false;
    if (climb.pass_sibling()) {
      old_hash = node_hash(proof[next], old_hash);
      hash = node_hash(proof[next], hash);
    } else {
      hash = node_hash(hash, proof[next]);
    }
  }
  return climb.last == 0 && old_hash == old_root && hash == root;
}

}  // namespace interlock::audit
