# A project of its own, which uses an installed Tolka:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=dist/tolka && cmake --build build-examples
cmake_minimum_required(VERSION 3.16)
project(TolkaExamples LANGUAGES CXX)

find_package(Tolka REQUIRED)

add_executable(translate translate.cc)
target_link_libraries(translate PRIVATE Tolka::tolka)
