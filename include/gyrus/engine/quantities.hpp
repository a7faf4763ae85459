#pragma once

#include <string>

namespace gyrus::engine {

/// "40 s", "12 min", "3.5 h".
std::string spell_duration(double seconds);
/// "310 MiB", "2.4 GiB".
std::string spell_bytes(double bytes);
/// "500M" or "2G", in powers of 1024; a bare number is in mebibytes, as in Slurm.
double parse_bytes(const std::string& text);

}  // namespace gyrus::engine
