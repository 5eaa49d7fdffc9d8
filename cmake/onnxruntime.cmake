# The custom-operator library needs ONNX Runtime's headers, and links nothing of it.
find_path(NPUOPS_ONNXRUNTIME_HEADERS onnxruntime_c_api.h NO_CMAKE_FIND_ROOT_PATH
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(NOT NPUOPS_ONNXRUNTIME_HEADERS OR library_type STREQUAL SHARED)
  if(NPUOPS_REQUIRE_ONNXRUNTIME)
    message(FATAL_ERROR "The ONNX Runtime library needs a static build, and onnxruntime_c_api.h under CMAKE_PREFIX_PATH.")
  endif()
  return()
endif()

# Its own openmp.cpp, built without OpenMP, takes the library's place: it runs on a session's threads.
file(GLOB plugin_sources CONFIGURE_DEPENDS cpp/bindings/onnxruntime/*.cpp)
add_library(npuops_onnxruntime MODULE ${plugin_sources} cpp/runtime/openmp.cpp)
target_include_directories(npuops_onnxruntime SYSTEM PRIVATE ${NPUOPS_ONNXRUNTIME_HEADERS})
target_link_libraries(npuops_onnxruntime PRIVATE nodes)
set_target_properties(npuops_onnxruntime PROPERTIES PREFIX "")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(npuops_onnxruntime PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
endif()
if(NPUOPS_PYTHON)
  install(TARGETS npuops_onnxruntime DESTINATION npuops)
else()
  install(TARGETS npuops_onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
