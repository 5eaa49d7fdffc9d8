add_library(checks STATIC check_reductions.cpp check_boxes.cpp check_polygons.cpp
  check_options.cpp plain_overlap.cpp)
target_link_libraries(checks PUBLIC npuops)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_executable(npuops_tests seeded.cpp)
target_link_libraries(npuops_tests PRIVATE checks)
add_test(NAME seeded COMMAND npuops_tests)

if(NPUOPS_FUZZ)
  add_executable(npuops_fuzz fuzz.cpp)
  target_link_libraries(npuops_fuzz PRIVATE checks)
  target_link_options(npuops_fuzz PRIVATE -fsanitize=fuzzer)
endif()
