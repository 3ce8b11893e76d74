#include "api/operator/methods.h"

namespace interlock::api {

static engine::ChangeQuery read_change_query(OperatorRequest& request) {
  constexpr size_t kMaxPaths = 10'000;
  Fields& fields = request.fields;
  engine::ChangeQuery query{
      request.who,
      {fields.name("session", optional), fields.name("agent", optional), fields.integer("user", 0, UINT32_MAX)},
      fields.path("folder"),
      fields.texts("paths")};
  if (query.session.name.empty() && query.folder.empty()) fields.reject(R"(give "session" or "folder")");
  if (!query.folder.empty()) query.folder = normal_path(query.folder);
  const auto is_no_path = [](const std::string& path) { return path.empty() || contains(path, '\0'); };
  if (query.paths.size() > kMaxPaths || std::ranges::any_of(query.paths, is_no_path))
    fields.reject(fmt::format(R"("paths" takes at most {} paths, none of them empty)", kMaxPaths));
  return query;
}

void add_change_methods(OperatorMethods& methods, engine::Undoer& undoer) {
  methods["changes.list"] = [&undoer](OperatorRequest& r) -> Result<void> {
    const engine::Listing listing{read_change_query(r), r.fields.integer("record", 0, kLastIndex),
                                  r.fields.flag("diff")};
    TRY(r.admit(kAnyRole));
    return undoer.list(listing, r.reply), Result<void>();
  };
  methods["changes.undo"] = [&undoer](OperatorRequest& r) -> Result<void> {
    const engine::UndoOrder order{read_change_query(r), r.fields.integer("to", 0, kLastIndex).value_or(0),
                                  r.fields.flag("dry_run"), r.fields.name("plan", optional)};
    TRY(r.admit(kAnyRole));
    return undoer.undo(order, r.reply), Result<void>();
  };
}

}  // namespace interlock::api
