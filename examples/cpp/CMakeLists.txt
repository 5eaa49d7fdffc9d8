# A project of its own, which uses an installed npuops: pass -DCMAKE_PREFIX_PATH=its/prefix.
cmake_minimum_required(VERSION 3.20)
project(npuops_example LANGUAGES CXX)

find_package(npuops REQUIRED)
add_executable(example main.cpp)
target_link_libraries(example PRIVATE npuops::npuops)

enable_testing()
add_test(NAME example COMMAND example)
set_tests_properties(example PROPERTIES
  PASS_REGULAR_EXPRESSION "kept 1 2\nvariance 2.25 on 3 threads of the host")
