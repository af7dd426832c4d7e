#include "compat/marian/build_info.h"

namespace tolka::compat::marian {

std::string build_info(bool gives_all) {
  // CUDA and NCCL are opened at run time, so every build has them.
  return std::string("CMAKE_BUILD_TYPE=" TOLKA_BUILD_TYPE "\n") +
         (gives_all ? "CMAKE_CXX_COMPILER=" TOLKA_COMPILER "\n" : "") +
         "COMPILE_CPU=ON\n"
         "COMPILE_CUDA=ON\n"
         "COMPILE_SERVER=OFF\n"
         "USE_CUDNN=OFF\n"
         "USE_FBGEMM=OFF\n"
         "USE_MKL=OFF\n"
         "USE_NCCL=ON\n"
         "USE_SENTENCEPIECE=ON\n";
}

}  // namespace tolka::compat::marian
