// Something that operators are told of. A notification leaves the machine, so this is all that one is made from.
#pragma once

#include "base/time/time.h"
#include "model/records/record.h"
#include "model/settings/notify_settings.h"

namespace interlock::approvals::notify {

struct Notice {
  NotifyEvent event = NotifyEvent::test;
  std::string time;
  // Chosen fields of the record. Of these only `tool` was written by an agent.
  Json data = Json::object();

  // The id of the request that it is about, if any.
  const std::string& request() const { return data["request"].string(); }
};

// Nothing if that record is no news.
std::optional<Notice> notice_of(const record::Record& record);

}  // namespace interlock::approvals::notify
