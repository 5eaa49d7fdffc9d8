# Runs a model with npuops' nodes, with no Python. CMAKE_PREFIX_PATH must hold ONNX Runtime.
cmake_minimum_required(VERSION 3.20)
project(npuops_session LANGUAGES CXX)

find_path(headers onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(runtime onnxruntime REQUIRED)
add_executable(session main.cpp)
target_compile_features(session PRIVATE cxx_std_17)
target_include_directories(session SYSTEM PRIVATE ${headers})
target_link_libraries(session PRIVATE ${runtime})
