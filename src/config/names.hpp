#pragma once

#include <map>
#include <string>

#include "gyrus/config/document.hpp"

namespace gyrus::config {

/// Checks names that become HDF5 groups and parts of file names.
class NameSet {
 public:
  /// Records a fault at `where` if the name is unfit, or repeats an earlier one.
  void add(const std::string& name, const Value& where);

 private:
  /// Some file systems do not tell letter case apart.
  std::map<std::string, std::string> by_lower_case_;
};

}  // namespace gyrus::config
