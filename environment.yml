# Everything that `make` and `make test` need, for users without root or apt.
name: tolka
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.16
  - make
  - ninja
  - pkg-config
  - patchelf
  - cli11 >=2.1
  - fmt >=8
  - libboost-headers >=1.71
  - libcurl
  - libhwy >=1.0.3
  - libsentencepiece >=0.1.97
  - libsndfile
  - libutf8proc
  - libzip >=1.7.3
  - nlohmann_json >=3.9
  - openssl
  - pcre2
  - pugixml >=1.10
  - soxr
  - yaml-cpp >=0.7
  - zlib
  - benchmark
  - ffmpeg
  - gtest
  - python >=3.11
