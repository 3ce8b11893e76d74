#include "sandbox/storage/image.h"

#include <unistd.h>

#include <cstdio>

#include "base/crypto/crypto.h"
#include "base/json/json.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxImages = 10000;

// The folder's name carries the version of its layout.
std::string images_of(const std::string& home) { return home + "/images/v1"; }

Result<std::string> place_of(const std::string& home, const std::string& name) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("._-", c); };
  if (name.empty() || name.size() > 64 || !is_alnum(name[0]) || !std::ranges::all_of(name, is_plain)) {
    return invalid("an image's name is up to 64 letters, digits, dots, dashes and underscores");
  }
  return join_path(images_of(home), name);
}

Result<void> run(Strings argv) {
  const std::string name = argv[0];
  argv[0] = find_system_program(name);
  if (argv[0].empty()) return unavailable("this needs the program {0}; install it with `apt install {0}`", name);
  TRY_SET(Child child, Child::start({argv, own_environment(), {-1, STDERR_FILENO, STDERR_FILENO}}));
  if (child.wait() != 0) return unavailable("{} failed; its message is above", name);
  return {};
}

Result<std::string> only_tag(const std::string& layout) {
  TRY_SET(const std::string text, read_file(layout + "/index.json", 1 << 20));
  TRY_SET(const Json index, Json::parse(text));
  Strings tags;
  for (const Json& manifest : index["manifests"].items()) {
    tags.push_back(manifest["annotations"]["org.opencontainers.image.ref.name"].string());
  }
  if (tags.size() == 1 && !tags[0].empty()) return tags[0];
  return invalid("name one image of the layout, as {}:TAG; it has the tags [{}]", layout, join(tags, ", "));
}

Result<void> unpack(const std::string& source, const std::string& root) {
  const size_t colon = exists(source) ? source.npos : source.rfind(':');
  const std::string path = resolve_path(source.substr(0, colon));
  if (exists(path + "/oci-layout")) {
    TRY_SET(const std::string tag, colon == source.npos ? only_tag(path) : source.substr(colon + 1));
    Strings argv = {"umoci", "raw", "unpack", "--image", path + ":" + tag, root};
    if (::geteuid() != 0) argv.insert(argv.begin() + 3, "--rootless");
    return run(argv);
  }
  if (!exists(source)) return invalid("there is no {}; give a folder, a tar archive or an OCI layout", source);
  if (is_within(root, path)) return invalid("{} holds Interlock's home; import a folder that does not", source);
  if (is_folder(path)) return run({"cp", "--archive", "--one-file-system", "--no-target-directory", "--", path, root});
  TRY(make_folders(root));
  // Devices are of no use, and an ordinary user could not make them.
  return run({"tar", "--extract", "--force-local", "--numeric-owner", "--preserve-permissions", "--anchored",
              "--exclude=dev/*", "--exclude=./dev/*", "--file", path, "--directory", root});
}

}  // namespace

Result<void> import_image(const std::string& home, const std::string& name, const std::string& source) {
  TRY_SET(const std::string place, place_of(home, name));
  if (exists(place)) return invalid("the image {} exists already; remove it first, or choose another name", name);
  TRY(make_folders(images_of(home)));
  const std::string draft = join_path(images_of(home), "." + random_id(8));
  Result<void> done = unpack(source, draft);
  if (done && !exists(draft + "/bin") && !exists(draft + "/usr/bin")) {
    done = invalid("{} is no root filesystem: it has neither bin nor usr/bin at its top", source);
  }
  if (done && std::rename(draft.c_str(), place.c_str()) != 0) done = system_failure("create", place);
  remove_tree(draft);
  return done;
}

Result<void> remove_image(const std::string& home, const std::string& name) {
  TRY_SET(const std::string place, find_image(home, name));
  // An image may hold folders that not even their owner can write.
  if (::geteuid() != 0) TRY(run({"chmod", "-R", "u+rwX", "--", place}));
  remove_tree(place);
  if (exists(place)) return unavailable("some of {} could not be removed", place);
  return {};
}

Strings list_images(const std::string& home) {
  Strings names = list_folder(images_of(home), kMaxImages);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

Result<std::string> find_image(const std::string& home, const std::string& name) {
  TRY_SET(std::string place, place_of(home, name));
  if (!is_folder(place))
    return invalid("there is no image {0}; add it with `interlock images import {0} SOURCE`", name);
  return place;
}

}  // namespace interlock::sandbox
