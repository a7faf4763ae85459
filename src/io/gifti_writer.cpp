// Before gifticlib's header, which has no C linkage of its own.
#include <expat.h>
#include <nifti1_io.h>
#include <zlib.h>
extern "C" {
#include <gifti/gifti_io.h>
}

#include <cstring>
#include <memory>

#include "gifti_image.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::io {

void write_gifti_maps(const std::filesystem::path& file, const std::string& structure,
                      const std::vector<std::span<const float>>& maps) {
  const std::array<int, GIFTI_DARRAY_DIM_LEN> sizes{static_cast<int>(maps.front().size())};
  const std::unique_ptr<gifti_image, decltype(&gifti_free_image)> image(
      gifti_create_image(static_cast<int>(maps.size()), NIFTI_INTENT_NONE, NIFTI_TYPE_FLOAT32, 1,
                         sizes.data(), 1),
      gifti_free_image);
  ensure(image != nullptr, "a GIFTI image can be made");
  if (!structure.empty())
    gifti_add_to_meta(&image->meta, "AnatomicalStructurePrimary", structure.c_str(), 1);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    image->darray[i]->encoding = GIFTI_ENCODING_B64BIN;
    std::memcpy(image->darray[i]->data, maps[i].data(), maps[i].size_bytes());
  }
  // gifticlib checks none of its writes.
  errno = 0;
  const bool opened = gifti_write_image(image.get(), file.c_str(), 1) == 0;
  if (!opened || errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EFBIG)
    fail("{}: cannot be written: {}", file.string(), std::strerror(errno));
}

}  // namespace gyrus::io
