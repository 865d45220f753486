cmake_minimum_required(VERSION 3.24)
project(labelscan LANGUAGES CXX)

set(LABELSCAN_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO, ON or OFF")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB cpu_sources CONFIGURE_DEPENDS csrc/cpu/*.cpp)
add_library(labelscan_cpu STATIC ${cpu_sources})
target_include_directories(labelscan_cpu PUBLIC csrc)

file(GLOB cpu_bindings CONFIGURE_DEPENDS csrc/python/cpu_*.cpp)
pybind11_add_module(_cpu NO_EXTRAS ${cpu_bindings})
target_link_libraries(_cpu PRIVATE labelscan_cpu)
install(TARGETS _cpu DESTINATION labelscan)

# `labelscan info` repeats the reason why the CUDA module was left out.
set(cuda_absence "")
if(NOT LABELSCAN_CUDA)
  set(cuda_absence "it was built with LABELSCAN_CUDA=OFF")
else()
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER AND LABELSCAN_CUDA STREQUAL "AUTO")
    set(cuda_absence "no working nvcc was found when it was built")
  endif()
endif()
set_source_files_properties(csrc/python/cpu_module.cpp PROPERTIES
  COMPILE_DEFINITIONS "LABELSCAN_CUDA_ABSENCE=\"${cuda_absence}\"")

if(NOT cuda_absence)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS csrc/cuda/*.cu csrc/cuda/*.cpp csrc/python/cuda_*.cpp)
  pybind11_add_module(_cuda NO_EXTRAS ${cuda_sources})
  set_target_properties(_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
  target_include_directories(_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(_cuda PRIVATE labelscan_cpu)
  install(TARGETS _cuda DESTINATION labelscan)
endif()

# pip byte-compiles only what it copies. Where PYTHONDONTWRITEBYTECODE is set, as in many containers,
# an editable install would compile the package again at every start.
if(SKBUILD_STATE STREQUAL "editable")
  execute_process(COMMAND "${Python_EXECUTABLE}" -m compileall -q "${PROJECT_SOURCE_DIR}/labelscan")
endif()
