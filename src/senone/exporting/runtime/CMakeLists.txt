# A library for add_subdirectory(), or an ESP-IDF component when put in a project's components/.
set(SENONE_SOURCES senone.c senone_front_end.c senone_network.c senone_search.c senone_reader.c
                   senone_self_test.c senone_model.c)

if(ESP_PLATFORM)
  idf_component_register(SRCS ${SENONE_SOURCES} INCLUDE_DIRS .)
  return()
endif()

cmake_minimum_required(VERSION 3.13)
project(senone C)
add_library(senone STATIC ${SENONE_SOURCES})
target_include_directories(senone PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(senone PUBLIC c_std_99)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_executable(recognize recognize.c)
  target_link_libraries(recognize senone)
endif()
