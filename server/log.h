// The server's log, on standard error. Other people's text belongs in fields, which are escaped.

#ifndef RIFFLE_SERVER_LOG_H_
#define RIFFLE_SERVER_LOG_H_

#include <spdlog/common.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace riffle::server {

using LogField = std::pair<std::string_view, std::string>;

// Before any thread starts. With `as_json`, each line is one object.
void SetUpLog(spdlog::level::level_enum least, bool as_json);

void Log(spdlog::level::level_enum level, std::string_view message,
         std::initializer_list<LogField> fields = {});

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_LOG_H_
