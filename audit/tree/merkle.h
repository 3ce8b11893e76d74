// The hash tree of RFC 6962, as pure functions.
#pragma once

#include "base/crypto/crypto.h"
#include "base/result.h"
#include "base/text/text.h"

namespace interlock::audit {

using Proof = std::vector<Digest>;  // from the leaf upward

// In base64: each hash by itself, or as the lines of a C2SP proof.
Strings proof_texts(const Proof& proof);
std::string proof_lines(const Proof& proof);

Digest leaf_hash(std::string_view record);
Digest node_hash(const Digest& left, const Digest& right);

// A full subtree: the one that is `position`th from the left among those of 2^level leaves.
struct Node {
  int level = 0;
  uint64_t position = 0;
};

using NodeSource = std::function<Result<Digest>(Node)>;

// The roots of the full subtrees along a tree's right edge, which is all that growing it needs.
class Frontier {
 public:
  static Result<Frontier> load(uint64_t size, const NodeSource& nodes);

  // Returns the subtrees that this leaf completes: the one of level N at position N - 1.
  std::vector<Digest> append(const Digest& leaf);
  uint64_t size() const { return size_; }
  Digest root() const;

 private:
  uint64_t size_ = 0;
  std::vector<Digest> roots_;  // largest first
};

// For index < size, and for 0 < old_size <= size.
Result<Proof> prove_inclusion(uint64_t index, uint64_t size, const NodeSource& nodes);
Result<Proof> prove_consistency(uint64_t old_size, uint64_t size, const NodeSource& nodes);

bool verify_inclusion(uint64_t index, uint64_t size, const Digest& leaf, const Proof& proof, const Digest& root);
bool verify_consistency(uint64_t old_size, uint64_t size, const Digest& old_root, const Proof& proof,
                        const Digest& root);

}  // namespace interlock::audit
