# The Python package. A build has it in python/ of its folder, ready for PYTHONPATH.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/tolka)
nanobind_add_module(_engine NB_SUPPRESS_WARNINGS NOMINSIZE
  bindings/ct2.cc bindings/destination.cc bindings/evaluator.cc bindings/models.cc bindings/module.cc bindings/speech.cc)
target_include_directories(_engine PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(_engine PRIVATE TOLKA_VERSION="${PROJECT_VERSION}")
target_link_libraries(_engine PRIVATE tolka_api tolka_ct2)
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(_engine tolka_cli)

file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS tolka/*.py tolka/*.pyi tolka/py.typed tolka/ctranslate2)
foreach(entry ${entries})
  get_filename_component(name ${entry} NAME)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tolka ${package}/_program SYMBOLIC)

if(SKBUILD)
  install(TARGETS _engine DESTINATION tolka)
  set_target_properties(tolka_cli PROPERTIES OUTPUT_NAME _program INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tolka_cli DESTINATION tolka)
endif()
