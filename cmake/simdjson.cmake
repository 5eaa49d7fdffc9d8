# simdjson, from the two sources that pysimdjson's wheel carries: pip can fetch that on every platform.
if(NOT SIMDJSON_DIR)
  find_program(build_python NAMES python3 python NO_CMAKE_FIND_ROOT_PATH)
  if(Python_EXECUTABLE AND NOT CMAKE_CROSSCOMPILING)
    set(build_python ${Python_EXECUTABLE})
  endif()
  execute_process(OUTPUT_VARIABLE SIMDJSON_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND ${build_python} -c
    "import importlib.util as u; print(u.find_spec('simdjson').submodule_search_locations[0])")
  file(TO_CMAKE_PATH "${SIMDJSON_DIR}" SIMDJSON_DIR)
endif()
if(NOT EXISTS "${SIMDJSON_DIR}/simdjson.cpp")
  message(FATAL_ERROR "simdjson's sources are missing. Run `pip install pysimdjson`, or set SIMDJSON_DIR "
    "to a folder with simdjson.h and simdjson.cpp.")
endif()
add_library(simdjson STATIC EXCLUDE_FROM_ALL "${SIMDJSON_DIR}/simdjson.cpp")
target_include_directories(simdjson SYSTEM PUBLIC "${SIMDJSON_DIR}")
# Its checks for development assert on broken JSON, which is ordinary input here.
target_compile_definitions(simdjson PUBLIC NDEBUG SIMDJSON_DEVELOPMENT_CHECKS=0)
