# Builds and runs netweave without root: conda env create -f environment.yml
name: netweave
channels: [conda-forge, nodefaults]
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake>=3.22
  - ninja
  - cminpack
  - hdf5>=1.10.7
  - libboost-devel
  - nlohmann_json
  - openssl
  - pkg-config
  - protozero
  - pugixml
  - spdlog
  - yaml-cpp
  - zlib
  - python>=3.10
  - pip
