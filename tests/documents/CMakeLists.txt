# For the Python tests of each format.
add_executable(rewrite_document rewrite_document.cc)
target_include_directories(rewrite_document PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(rewrite_document PRIVATE tolka_documents)
