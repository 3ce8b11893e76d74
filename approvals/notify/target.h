// An endpoint with its secrets fetched. They stay in memory, and no error quotes one.
#pragma once

#include "base/text/text.h"
#include "model/settings/notify_settings.h"

namespace interlock::approvals::notify {

struct Target {
  // Reads the files and variables that `endpoint` names.
  static Result<Target> load(const NotifyEndpoint& endpoint, const std::string& home);

  NotifyFormat format = NotifyFormat::webhook;
  std::string url;
  Strings keys;  // as bytes; several while one replaces another
  std::string token;
  std::string ca_file;
};

}  // namespace interlock::approvals::notify
