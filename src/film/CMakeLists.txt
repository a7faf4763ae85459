gyrus_module(film PUBLIC gyrus::core PRIVATE gyrus::compute ${CMAKE_DL_LIBS})

option(GYRUS_FFMPEG "Build the decoder of `gyrus features` where FFmpeg is found" ON)
if(GYRUS_FFMPEG)
  pkg_check_modules(FFMPEG IMPORTED_TARGET
    libavformat>=59.27 libavcodec libavutil libswscale libswresample)
endif()
if(GYRUS_FFMPEG AND FFMPEG_FOUND)
  add_library(gyrus_ffmpeg MODULE ffmpeg/decoder.cpp)
  target_include_directories(gyrus_ffmpeg PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(gyrus_ffmpeg PRIVATE fmt::fmt PkgConfig::FFMPEG)
  gyrus_warnings(gyrus_ffmpeg)
  add_dependencies(gyrus_film gyrus_ffmpeg)
endif()
