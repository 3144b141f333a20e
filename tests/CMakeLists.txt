find_package(GTest 1.12 REQUIRED)
include(GoogleTest)

add_library(autotune_test_support STATIC support/gpu.cpp support/main.cpp support/product.cpp support/shell.cpp)
target_include_directories(autotune_test_support PUBLIC .)
target_link_libraries(autotune_test_support PUBLIC autotune_tuner nlohmann_json::nlohmann_json GTest::gmock
                                                   autotune_warnings)

add_executable(scripted_autotune support/scripted_autotune.cpp)
target_link_libraries(scripted_autotune PRIVATE autotune_tuner autotune_warnings)

add_executable(faulty_worker support/faulty_worker.cpp support/shell.cpp)
target_include_directories(faulty_worker PRIVATE .)
target_link_libraries(faulty_worker PRIVATE autotune_tuner autotune_warnings)
configure_file(support/faulty.cu ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/faulty.cu COPYONLY)

# Each folder is a program, which finds the others beside itself.
foreach(folder IN ITEMS templates db runtime tuner gpu)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE autotune_test_support)
  add_dependencies(${folder}_tests autotune_program scripted_autotune faulty_worker example_gemm)
  string(COMPARE EQUAL ${folder} gpu needs_the_gpu_alone)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT 600 RUN_SERIAL ${needs_the_gpu_alone})
endforeach()

add_test(NAME Install.ServesAnOutsideProjectAfterBeingMoved
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR})
