// The key by which `group`, `uniq` and `join` tell rows apart.

#ifndef MILLRACE_APPS_TABLES_ROW_KEY_H_
#define MILLRACE_APPS_TABLES_ROW_KEY_H_

#include <millrace/millrace.h>

#include <string>
#include <string_view>
#include <vector>

namespace apps {

class RowKey {
 public:
  // `setting` lists the fields.
  explicit RowKey(std::string_view setting) {
    for (const std::string& name : millrace::SettingList(setting))
      fields_.emplace_back(name);
  }

  const std::vector<millrace::Field>& fields() const { return fields_; }

  // One field is its own key, which saves a copy.
  std::string_view Of(const millrace::Row& row) {
    return fields_.size() == 1 ? row[fields_[0]].text() : Encoded(row);
  }

  millrace::Key& Encoded(const millrace::Row& row) {
    key_.Clear();
    for (const millrace::Field& field : fields_) key_.Add(row[field].text());
    return key_;
  }

 private:
  std::vector<millrace::Field> fields_;
  millrace::Key key_;
};

}  // namespace apps

#endif  // MILLRACE_APPS_TABLES_ROW_KEY_H_
