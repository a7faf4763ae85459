#pragma once

#include <string>

#include "gyrus/slurm/profile.hpp"

namespace gyrus::slurm {

/// Runs one of Slurm's programs, without a shell, and returns what it printed. Its failure is
/// thrown with its own message.
std::string run_program(Words words, const std::string& input = "");

}  // namespace gyrus::slurm
