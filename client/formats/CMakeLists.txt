# Readers and writers of other people's formats. They need no gRPC, so a fuzzer builds quickly.
find_package(nlohmann_json CONFIG REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(riffle_columns STATIC layout.cc parallel.cc quantized.cc text_ranks.cc)
target_include_directories(riffle_columns PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>)
target_link_libraries(riffle_columns PUBLIC riffle_base)

add_library(riffle_formats STATIC
  cell_kinds.cc column_types.cc dialect.cc json_text.cc npy.cc records.cc safetensors.cc
  text_table.cc)
target_link_libraries(riffle_formats PUBLIC riffle_columns nlohmann_json::nlohmann_json ${CSV_LIBRARY})
