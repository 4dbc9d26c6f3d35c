#pragma once

#include <functional>
#include <string>

namespace netweave {

// Where long work reports how far it has come. The command line shows it as a bar.
class ProgressMeter {
 public:
  virtual ~ProgressMeter() = default;

  // `achieved` describes the work done so far, and is called only when something is shown.
  virtual void update(double fraction, const std::function<std::string()>& achieved) = 0;
};

}  // namespace netweave
