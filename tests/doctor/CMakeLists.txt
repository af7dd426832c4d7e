# It has no name of its own, so that each copy is a library apart.
add_library(fake_cuda MODULE fake_cuda.cc)
set_target_properties(fake_cuda PROPERTIES CXX_VISIBILITY_PRESET default)
target_link_libraries(fake_cuda PRIVATE ${CMAKE_DL_LIBS})

tolka_test(doctor SOURCES driver_test.cc machine.cc reported_machines_test.cc search_test.cc USES tolka_doctor)
add_dependencies(doctor_test fake_cuda)
set_source_files_properties(machine.cc PROPERTIES COMPILE_DEFINITIONS FAKE_CUDA="$<TARGET_FILE:fake_cuda>")
