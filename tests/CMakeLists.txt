find_package(GTest 1.12 REQUIRED)
include(GoogleTest)

add_library(autotune_test_support STATIC support/gpu.cpp support/main.cpp support/product.cpp support/shell.cpp)
target_include_directories(autotune_test_support PUBLIC .)
target_link_libraries(autotune_test_support PUBLIC autotune_runtime autotune nlohmann_json::nlohmann_json GTest::gmock
                                                   autotune_warnings)

add_executable(scripted_autotune support/scripted_autotune.cpp)
target_include_directories(scripted_autotune PRIVATE .)
target_link_libraries(scripted_autotune PRIVATE autotune_tuner autotune_warnings)

add_executable(faulty_worker support/faulty_worker.cpp support/shell.cpp)
target_include_directories(faulty_worker PRIVATE .)
target_link_libraries(faulty_worker PRIVATE autotune_tuner autotune_warnings)
configure_file(support/faulty.cu ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/faulty.cu COPYONLY)

add_executable(exiting_program support/exiting_program.cpp)
target_link_libraries(exiting_program PRIVATE autotune Threads::Threads ${CMAKE_DL_LIBS} autotune_warnings)

# In a folder of its own, so that only the programs that link it take it for the driver.
add_library(stand_in SHARED stand_in/driver.cpp stand_in/memory.cpp stand_in/nvrtc.cpp)
target_include_directories(stand_in PRIVATE . ../runtime)
target_include_directories(stand_in SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVRTC_INCLUDE_DIR})
target_link_libraries(stand_in PRIVATE autotune_warnings)
set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)

add_subdirectory(stand_in/cublas)
add_subdirectory(stand_in/capture)

# Each folder is a program, which finds the others beside itself.
foreach(folder IN ITEMS templates db runtime dispatch threads ship storage tuner gpu)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  # Apart from the program, so that compiling does not wait for the programs that the tests run.
  add_library(${folder}_test_code OBJECT ${sources})
  add_executable(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE ${folder}_test_code)
  target_link_libraries(${folder}_test_code PUBLIC autotune_test_support)
  target_compile_definitions(${folder}_test_code PRIVATE AUTOTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(NOT folder STREQUAL gpu)
    # Optimising them takes longer than running them. The GPU tests check results on the CPU.
    target_compile_options(${folder}_test_code PRIVATE -O0)
  endif()
  if(folder MATCHES "dispatch|threads|storage")
    target_link_libraries(${folder}_test_code PUBLIC stand_in)
  endif()
  if(NOT folder STREQUAL threads)
    target_link_libraries(${folder}_test_code PUBLIC autotune_tuner)
    add_dependencies(${folder}_tests autotune_shipped autotune_program scripted_autotune stand_in)
  endif()
  string(COMPARE EQUAL ${folder} gpu needs_the_gpu_alone)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT 600 RUN_SERIAL ${needs_the_gpu_alone})
endforeach()

add_library(faulty_disk MODULE support/faulty_disk.cpp)
target_link_libraries(faulty_disk PRIVATE autotune_warnings)
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(storage_tests faulty_disk)

add_library(gemm_adapter MODULE blas/gemm.cpp)
target_include_directories(gemm_adapter PRIVATE ../tuner)
target_link_libraries(gemm_adapter PRIVATE autotune_runtime autotune autotune_warnings)
add_dependencies(runtime_tests stand_in_lt_12 stand_in_lt_13)
add_dependencies(dispatch_tests exiting_program cublas_program)
add_dependencies(tuner_tests launching_program)
add_dependencies(gpu_tests exiting_program faulty_worker example_gemm gemm_adapter)
if(TARGET example_transpose)
  add_dependencies(gpu_tests example_dgemm example_transpose)
endif()

function(add_script_test name label script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

add_script_test(Fortran.TheModuleAgreesWithTheHeader fortran fortran/agrees.py)
add_script_test(Install.ServesAnOutsideProjectAfterBeingMoved install install/moved)
add_script_test(Install.TheTarballAndTheDebRun install install/packages)
add_script_test(Install.FetchContentTakesAGitUrl install install/fetched)
add_script_test(Python.PipInstallsTheCheckout python python/run install)
add_script_test(Python.OnTheHost python python/run host)
add_script_test(Python.OnTheGpu gpu python/run gpu)
set_tests_properties(Python.PipInstallsTheCheckout PROPERTIES FIXTURES_SETUP python)
set_tests_properties(Python.OnTheHost Python.OnTheGpu PROPERTIES FIXTURES_REQUIRED python)
# The longest chain starts first.
set_tests_properties(Python.PipInstallsTheCheckout Python.OnTheHost PROPERTIES COST 1000)
set_tests_properties(Python.OnTheGpu PROPERTIES RUN_SERIAL ON)

add_subdirectory(compat)
add_subdirectory(proof)
