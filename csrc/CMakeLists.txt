cmake_minimum_required(VERSION 3.26)
project(glovetools LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

option(SANITIZE "Build with AddressSanitizer and UBSan" OFF)
add_compile_options(-O3 -fno-math-errno)
if(SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# One extension for each .pyx file.
file(GLOB modules CONFIGURE_DEPENDS *.pyx)
file(GLOB declarations CONFIGURE_DEPENDS *.pxd)
foreach(source ${modules})
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND Python::Interpreter -m cython ${source} -o ${name}.c -I ${CMAKE_CURRENT_SOURCE_DIR}
            --module-name glovetools._native.${name}
            -X boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False
    DEPENDS ${source} ${declarations}
    VERBATIM)
  Python_add_library(${name} MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE Threads::Threads m)
  install(TARGETS ${name} DESTINATION glovetools/_native)
endforeach()

# The GPU's kernels are compiled where they run, so their source is installed.
install(FILES bits.h gpu.cu kernel.h objective.h plan.cuh simd.cuh tile.h update.h DESTINATION glovetools/_native/cuda)

# The kernel, once for each instruction set. dispatch.c asks the CPU which of them it runs.
target_sources(trainer PRIVATE dispatch.c)
function(add_kernel name)
  add_library(kernel_${name} OBJECT kernel.c)
  target_compile_definitions(kernel_${name} PRIVATE INSTRUCTION_SET=${name})
  target_compile_options(kernel_${name} PRIVATE -Wall -Wextra -ffp-contract=fast ${ARGN})
  target_link_libraries(trainer PRIVATE kernel_${name})
endfunction()
add_kernel(portable)
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" X86_64)
if(X86_64)
  add_kernel(avx2 -mavx2 -mfma)
  add_kernel(avx512 -mavx512f -mavx512dq -mfma)
endif()
