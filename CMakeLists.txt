cmake_minimum_required(VERSION 3.20)
project(npuops LANGUAGES CXX)

option(NPUOPS_PYTHON "Build the Python extension" ${SKBUILD})
option(NPUOPS_OPENMP "Use OpenMP if the compiler has it" ON)
option(NPUOPS_BENCHMARKS "Build the benchmark binaries (needs Google Benchmark)" OFF)

if(MSVC)
  message(FATAL_ERROR "npuops needs GCC 11 or Clang 14, or newer, for their vector extensions.")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Without contraction the geometry rounds alike on every target. Kernels that fuse say so.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)

file(GLOB library_sources CONFIGURE_DEPENDS cpp/ops/*.cpp cpp/runtime/*.cpp)
add_library(npuops STATIC ${library_sources})
target_include_directories(npuops PUBLIC cpp/include PRIVATE cpp)

find_package(Threads REQUIRED)
target_link_libraries(npuops PUBLIC Threads::Threads)
if(NPUOPS_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(npuops PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# Compiles every kernel once more, in the namespace `name`, with the flags that follow.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
function(add_simd_target name vector_bytes)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp cpp/include)
  target_compile_definitions(kernels_${name} PRIVATE NPUOPS_TARGET=${name}
    NPUOPS_VECTOR_BYTES=${vector_bytes} NPUOPS_TARGET_HEADER="simd/${name}.hpp")
  # GCC 12 warns of the deliberately undefined operands in its own intrinsics.
  target_compile_options(kernels_${name} PRIVATE ${ARGN} -fno-trapping-math -fno-exceptions
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  target_sources(npuops PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" NPUOPS_X86)
check_cxx_symbol_exists(__aarch64__ "" NPUOPS_ARM)
add_simd_target(generic 16)
if(NPUOPS_X86)
  set(avx2_flags -mavx2 -mfma -mf16c -mbmi -mbmi2)
  add_simd_target(avx2 32 ${avx2_flags} -mtune=skylake)
  add_simd_target(avx512 64 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    -mtune=icelake-server -mprefer-vector-width=512)
elseif(NPUOPS_ARM)
  add_simd_target(neon 16)
endif()

if(NPUOPS_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS cpp/bindings/module.cpp)
  target_include_directories(_core PRIVATE cpp)
  target_compile_definitions(_core PRIVATE NPUOPS_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  target_link_libraries(_core PRIVATE npuops)
  install(TARGETS _core DESTINATION npuops)
endif()

if(NPUOPS_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
