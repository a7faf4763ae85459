#include "gyrus/film/film.hpp"

#include <dlfcn.h>

#include "gyrus/core/error.hpp"

namespace gyrus::film {

// FFmpeg is a module of its own, as loading its many libraries would slow the start of every rank.
std::unique_ptr<Film> open_film(const std::filesystem::path& file) {
  if (!is_regular_file(file)) refuse("{}: is not a file", file.string());
  void* const module = dlopen("libgyrus_ffmpeg.so", RTLD_LAZY);
  void* const open = module == nullptr ? nullptr : dlsym(module, "gyrus_open_film");
  if (open == nullptr) {
    refuse("{}: decoding needs a build with FFmpeg's libraries, which jobs/setup.sh makes: {}",
           file.string(), dlerror());
  }
  return std::unique_ptr<Film>(reinterpret_cast<decltype(&gyrus_open_film)>(open)(file.c_str()));
}

}  // namespace gyrus::film
