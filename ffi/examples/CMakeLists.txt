cmake_minimum_required(VERSION 3.16)
project(fragmenta_examples C CXX)

find_package(fragmenta 0.1 REQUIRED)
find_package(Threads REQUIRED)

# Each example is compiled once, and linked with the shared library and with the static one.
foreach(source threads.c redact.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_library(${name}_code OBJECT ${source})
  target_link_libraries(${name}_code PRIVATE fragmenta::fragmenta Threads::Threads)

  add_executable(${name} $<TARGET_OBJECTS:${name}_code>)
  target_link_libraries(${name} PRIVATE fragmenta::fragmenta Threads::Threads)
  add_executable(${name}_static $<TARGET_OBJECTS:${name}_code>)
  target_link_libraries(${name}_static PRIVATE fragmenta::static Threads::Threads)
endforeach()
