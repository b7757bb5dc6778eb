#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // The same cases on every run, unless the caller asks for others.
  setenv("RC_PARAMS", "seed=1 max_success=150", /*replace=*/0);
  spdlog::set_level(spdlog::level::err);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
