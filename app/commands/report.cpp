#include "app/commands/python.hpp"

namespace netweave {

Command report_command() {
  return {.name = "report",
          .help = "Draw a run, two runs or a sweep as an HTML page, or as PDF or SVG",
          .operands = "RESULT.h5|DIR [OTHER.h5] -o FILE",
          .least_operands = 1,
          .most_operands = 2,
          .options = {{"output,o", "FILE", "Write here, as .html, .pdf or .svg"},
                      {"figure", "NAME", "Keep only this figure; may be repeated", true},
                      {"metric", "KEY", "Draw this figure of a sweep; may be repeated", true}},
          .run = [](const Arguments& arguments) {
            if (!arguments.has("output")) throw InputError("give the report's file, as -o FILE");
            return run_python({"report", "report", {"", "report"}}, arguments, Log());
          }};
}

}  // namespace netweave
