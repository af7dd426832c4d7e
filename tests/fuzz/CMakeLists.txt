file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cc)

# The readers of the upper layers are built apart, which spares building the back ends.
set(text_readers column_titles glossary glossary_file language_table languages)
foreach(name capitals characters checks marked_text message missing_capitals model_input numbers placing
             protected_spans restoring sentences word_list words)
  list(APPEND text_readers translation/${name})
endforeach()
list(TRANSFORM text_readers REPLACE ".+" ${PROJECT_SOURCE_DIR}/src/api/\\0.cc)
add_library(fuzzed_text STATIC EXCLUDE_FROM_ALL ${text_readers})
target_include_directories(fuzzed_text PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzzed_text PUBLIC tolka_documents)

set(readers compat/marian/log.cc compat/marian/option_table.cc compat/marian/parser.cc
  compat/marian/progress_file.cc compat/marian/settings.cc compat/marian/train_options.cc distill/config.cc
  distill/plan.cc serve/fields.cc serve/forms.cc train/buckets.cc train/checkpoint.cc train/flat_parameters.cc)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(fuzzed_readers STATIC EXCLUDE_FROM_ALL ${readers})
target_compile_definitions(fuzzed_readers PRIVATE TOLKA_VERSION="${PROJECT_VERSION}")
target_link_libraries(fuzzed_readers PUBLIC fuzzed_text tolka_audio tolka_corpus tolka_formats tolka_parallel)

if(NOT TOLKA_FUZZ)
  # Gives clang-tidy their compile commands.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz_targets PRIVATE fuzzed_readers)
  return()
endif()

add_custom_target(fuzz_targets)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  if(name MATCHES "(_document|glossary|passage)_fuzz$")
    target_link_libraries(${name} PRIVATE fuzzed_text)
  elseif(name STREQUAL jinja_fuzz)
    target_link_libraries(${name} PRIVATE tolka_text)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  else()
    target_link_libraries(${name} PRIVATE fuzzed_readers)
  endif()
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzz_targets ${name})
endforeach()
