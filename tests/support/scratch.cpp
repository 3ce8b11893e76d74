#include "tests/support/scratch.h"

#include <unistd.h>

#include <stdexcept>

#include "base/os/files.h"
#include "base/text/path.h"

namespace interlock::test {
namespace {

void require(const Result<void>& result) {
  if (!result) throw std::runtime_error(result.error().message);
}

}  // namespace

Scratch::Scratch() : root_(make_scratch_folder("interlock-test").value()) {}

Scratch::~Scratch() { remove_tree(root_); }

std::string Scratch::path(std::string_view name) const { return join_path(root_, name); }

void Scratch::write(std::string_view name, std::string_view content) const {
  require(make_folders(parent_path(path(name))));
  require(write_file(path(name), content));
}

void Scratch::link(std::string_view name, const std::string& target) const {
  require(make_folders(parent_path(path(name))));
  if (::symlink(target.c_str(), path(name).c_str()) != 0) throw std::runtime_error("cannot make a link");
}

}  // namespace interlock::test
