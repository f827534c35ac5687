cmake_minimum_required(VERSION 3.18...3.31)
project(metatd LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(METATD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "The kernels need GCC or Clang. In Visual Studio's installer, add "
                      "'C++ Clang tools for Windows', and leave CMAKE_GENERATOR unset.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)

function(add_kernels name)
  nanobind_add_module(${name} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN metatd${name} ${sources})
  target_include_directories(${name} PRIVATE cpp)
  set(flags -Wall -Wextra -fno-math-errno -fno-trapping-math ${ARGN})
  if(MSVC)  # That is, clang-cl.
    list(TRANSFORM flags PREPEND /clang:)
  elseif(MINGW)
    # Python brings none of GCC's libraries.
    target_link_options(${name} PRIVATE -static)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      # GCC takes Windows's stack to be aligned for AVX, which it is not (GCC bug 54412).
      list(APPEND flags -Wa,-muse-unaligned-vector-move)
    endif()
  endif()
  target_compile_options(${name} PRIVATE ${flags})
  if(METATD_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${name} PRIVATE ${sanitizers} -O1 -D_GLIBCXX_ASSERTIONS)
    target_link_options(${name} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION metatd/core/kernels)
endfunction()

add_kernels(_baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_kernels(_avx2 -mavx2 -mfma -mpopcnt -mbmi -mbmi2 -DMETATD_AVX2)
endif()
