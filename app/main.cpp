#include "app/program.hpp"

int main(int argc, char** argv) { return netweave::run_program(argc, argv); }
