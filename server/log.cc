#include "server/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "proto/text.h"

namespace riffle::server {
namespace {

bool writes_json = false;

std::string Quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace

void SetUpLog(spdlog::level::level_enum least, bool as_json) {
  writes_json = as_json;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("riffle"));
  spdlog::set_pattern(as_json ? R"({"time":"%Y-%m-%dT%T.%e%z","level":"%l",%v})"
                              : "%Y-%m-%dT%T.%e%z %l: %v");
  spdlog::set_level(least);
}

void Log(spdlog::level::level_enum level, std::string_view message,
         std::initializer_list<LogField> fields) {
  if (!spdlog::should_log(level)) return;
  std::string line = writes_json ? R"("message":)" + Quoted(message) : Escape(message);
  for (const auto& [key, value] : fields)
    line += writes_json ? Text(",", Quoted(key), ":", Quoted(value))
                        : Text(" ", key, "=", Quoted(value));
  spdlog::log(level, "{}", line);
}

}  // namespace riffle::server
