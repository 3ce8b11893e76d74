#include "cli/agents/commands.h"
#include "sandbox/storage/image.h"

namespace interlock::cli {
namespace {

Result<int> import(const Invocation& given) {
  TRY(sandbox::import_image(given.home.path, given.text("NAME"), given.text("SOURCE")));
  print_line("Imported. To use it, set image = \"{}\" under [sandbox] in the policy.", given.text("NAME"));
  return kDone;
}

Result<int> list_names(const Invocation& given) {
  for (const std::string& name : sandbox::list_images(given.home.path))
    print_result(given, Json().set("name", name), "{}", name);
  return kDone;
}

Result<int> remove(const Invocation& given) {
  TRY(sandbox::remove_image(given.home.path, given.text("NAME")));
  return kDone;
}

}  // namespace

Commands image_commands() {
  const Parameter name = operand("NAME", "The image");
  return {Command("images import", "Copy a root filesystem into the home", import, "images import debian rootfs.tar",
                  {name, operand("SOURCE", "A folder, a tar archive, or an OCI layout as FOLDER or FOLDER:TAG")}),
          Command("images list", "List the imported images", list_names),
          Command("images remove", "Delete an image; end the sessions that use it first", remove,
                  "images remove debian", {name})};
}

}  // namespace interlock::cli
