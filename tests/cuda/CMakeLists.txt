tolka_test(cuda SOURCES compiler_test.cc USES tolka_cuda)
