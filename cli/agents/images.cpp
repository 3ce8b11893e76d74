#include "cli/command.h"
#include "cli/print.h"
#include "sandbox/storage/image.h"

namespace interlock::cli {
namespace {

Result<int> import(const Invocation& given) {
  TRY(sandbox::import_image(given.home.path, given.text("NAME"), given.text("SOURCE")));
  print_line(fmt::format("Imported. To use it, set image = \"{}\" under [sandbox] in the policy.", given.text("NAME")));
  return kDone;
}

Result<int> list_names(const Invocation& given) {
  for (const std::string& name : sandbox::list_images(given.home.path)) {
    given.json ? print_json(Json::object({{"name", name}})) : print_line(name);
  }
  return kDone;
}

Result<int> remove(const Invocation& given) {
  TRY(sandbox::remove_image(given.home.path, given.text("NAME")));
  return kDone;
}

}  // namespace

Commands image_commands() {
  const Parameter name = operand("NAME", "The image");
  return {
      {"images import",
       "Copy a root filesystem into the home",
       "images import debian rootfs.tar",
       {name, operand("SOURCE", "A folder, a tar archive, or an OCI layout as FOLDER or FOLDER:TAG")},
       import},
      {"images list", "List the imported images", "images list", {}, list_names},
      {"images remove", "Delete an image; end the sessions that use it first", "images remove debian", {name}, remove}};
}

}  // namespace interlock::cli
