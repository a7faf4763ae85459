extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/film/film.hpp"

namespace gyrus::film {
namespace {

/// In seconds. A longer one means that the time stamps are broken.
constexpr double longest_gap = 600;

template <typename T, void (*release)(T**)>
struct Release {
  void operator()(T* pointer) const { release(&pointer); }
};

template <typename T, void (*release)(T**)>
using Owned = std::unique_ptr<T, Release<T, release>>;

struct FreeScaler {
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
};

/// One pass over one stream of a file.
class Stream {
 public:
  Stream(std::string file, AVMediaType type) : file_(std::move(file)) {
    AVDictionary* options = nullptr;
    // A playlist could otherwise name addresses on the network.
    av_dict_set(&options, "protocol_whitelist", "file", 0);
    AVFormatContext* opened = nullptr;
    const int status = avformat_open_input(&opened, ("file:" + file_).c_str(), nullptr, &options);
    av_dict_free(&options);
    format_.reset(opened);
    check(status);
    check(avformat_find_stream_info(opened, nullptr));
    const int number = av_find_best_stream(opened, type, -1, -1, nullptr, 0);
    if (number < 0 || (opened->streams[number]->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0)
      return;
    stream_ = opened->streams[number];
  }

  explicit operator bool() const { return stream_ != nullptr; }

  [[nodiscard]] Picture picture() const {
    const AVRational pixel = av_guess_sample_aspect_ratio(format_.get(), stream_, nullptr);
    const AVCodecParameters& codec = *stream_->codecpar;
    const Picture found{(pixel.num > 0 ? av_q2d(pixel) : 1) * codec.width / codec.height,
                        av_q2d(av_guess_frame_rate(format_.get(), stream_, nullptr))};
    if (!std::isnormal(found.aspect) || !std::isnormal(found.rate))
      refuse("{}: cannot be decoded: it has no frame size or rate", file_);
    return found;
  }

  [[nodiscard]] double start() const {
    return stream_->start_time == AV_NOPTS_VALUE ? 0 : seconds(stream_->start_time);
  }

  /// Calls `use` with each frame and its time, which is NaN where unknown.
  void decode(const std::function<void(const AVFrame&, double)>& use) {
    const AVCodec* codec = avcodec_find_decoder(stream_->codecpar->codec_id);
    check(codec == nullptr ? AVERROR_DECODER_NOT_FOUND : 0);
    const Owned<AVCodecContext, avcodec_free_context> decoder(avcodec_alloc_context3(codec));
    check(avcodec_parameters_to_context(decoder.get(), stream_->codecpar));
    decoder->pkt_timebase = stream_->time_base;
    decoder->thread_count = 0;
    decoder->err_recognition = AV_EF_EXPLODE;
    check(avcodec_open2(decoder.get(), codec, nullptr));
    const Owned<AVPacket, av_packet_free> packet(av_packet_alloc());
    const Owned<AVFrame, av_frame_free> frame(av_frame_alloc());
    bool any = false;
    for (bool ended = false; !ended; av_packet_unref(packet.get())) {
      int status = av_read_frame(format_.get(), packet.get());
      ended = status == AVERROR_EOF;
      if (!ended) {
        check(status);
        note_end(*packet);
        if (packet->stream_index != stream_->index) continue;
      }
      check(avcodec_send_packet(decoder.get(), ended ? nullptr : packet.get()));
      while ((status = avcodec_receive_frame(decoder.get(), frame.get())) >= 0) {
        if (frame->decode_error_flags != 0) check(AVERROR_INVALIDDATA);
        const std::int64_t stamp = frame->best_effort_timestamp;
        use(*frame, stamp == AV_NOPTS_VALUE ? NAN : seconds(stamp));
        any = true;
      }
      if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check(status);
    }
    if (!any) refuse("{}: cannot be decoded: it has no frames", file_);
    const double stated = static_cast<double>(format_->duration) / AV_TIME_BASE;
    if (format_->duration_estimation_method != AVFMT_DURATION_FROM_BITRATE && read_ < stated - 1)
      refuse("{}: is cut off at {:.1f} of its {:.1f} s", file_, read_, stated);
  }

  void check(int status) const {
    if (status >= 0) return;
    std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
    av_strerror(status, cause.data(), cause.size());
    refuse("{}: cannot be decoded{}: {}", file_,
           read_ > 0 ? fmt::format(" near {:.1f} s", read_) : "", cause.data());
  }

  void check_gap(double length) const {
    if (std::abs(length) > longest_gap)
      refuse("{}: its time stamps jump by {:.0f} s near {:.1f} s", file_, length, read_);
  }

 private:
  [[nodiscard]] double seconds(std::int64_t stamp) const {
    return static_cast<double>(stamp) * av_q2d(stream_->time_base);
  }

  void note_end(const AVPacket& packet) {
    const std::int64_t stamp = packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts;
    if (stamp == AV_NOPTS_VALUE) return;
    read_ = std::max(read_, (static_cast<double>(stamp) + static_cast<double>(packet.duration)) *
                                av_q2d(format_->streams[packet.stream_index]->time_base));
  }

  std::string file_;
  Owned<AVFormatContext, avformat_close_input> format_;
  AVStream* stream_ = nullptr;
  double read_ = 0;  ///< the latest time of any stream so far
};

class Scaler {
 public:
  Scaler(Index width, Index height) : scaled_(av_frame_alloc()), pixels_(3 * width * height) {
    scaled_->width = static_cast<int>(width);
    scaled_->height = static_cast<int>(height);
    scaled_->format = AV_PIX_FMT_RGB24;
    if (av_frame_get_buffer(scaled_.get(), 0) < 0) throw std::bad_alloc();
  }

  /// Returns FFmpeg's status.
  int scale(const AVFrame& frame) {
    const std::array<int, 5> source{frame.width, frame.height, frame.format, frame.colorspace,
                                    frame.color_range};
    if (source != source_) {
      source_ = source;
      context_.reset(sws_getContext(frame.width, frame.height, AVPixelFormat(frame.format),
                                    scaled_->width, scaled_->height, AV_PIX_FMT_RGB24,
                                    SWS_LANCZOS | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, nullptr,
                                    nullptr, nullptr));
      if (!context_) return AVERROR(EINVAL);
      const int* const matrix = sws_getCoefficients(frame.colorspace);
      constexpr int unchanged = 1 << 16;
      if (frame.colorspace != AVCOL_SPC_UNSPECIFIED || frame.color_range == AVCOL_RANGE_JPEG) {
        sws_setColorspaceDetails(context_.get(), matrix,
                                 frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0, matrix, 1, 0,
                                 unchanged, unchanged);
      }
    }
    const int status = sws_scale(context_.get(), frame.data, frame.linesize, 0, frame.height,
                                 scaled_->data, scaled_->linesize);
    const Index line = Index{3} * scaled_->width;
    for (Index row = 0; row < scaled_->height; ++row)
      std::copy_n(scaled_->data[0] + row * scaled_->linesize[0], line, &pixels_[row * line]);
    return status;
  }

  [[nodiscard]] Frame latest() const { return pixels_; }

 private:
  Owned<AVFrame, av_frame_free> scaled_;
  std::unique_ptr<SwsContext, FreeScaler> context_;
  std::array<int, 5> source_{};
  std::vector<std::uint8_t> pixels_;
};

class Decoder final : public Film {
 public:
  explicit Decoder(const std::string& file)
      : pictures_(file, AVMEDIA_TYPE_VIDEO), sound_(file, AVMEDIA_TYPE_AUDIO) {
    if (!pictures_ && !sound_) refuse("{}: has neither pictures nor sound", file);
  }

  [[nodiscard]] std::optional<Picture> picture() const override {
    return pictures_ ? std::optional(pictures_.picture()) : std::nullopt;
  }

  [[nodiscard]] bool has_sound() const override { return bool{sound_}; }

  void read_frames(Index width, Index height, const std::function<void(Frame)>& use) override {
    const double rate = pictures_.picture().rate;
    Scaler scaler(width, height);
    double given = 0;
    pictures_.decode([&](const AVFrame& frame, double time) {
      const double due = std::isnan(time) ? given : std::round((time - pictures_.start()) * rate);
      pictures_.check_gap((due - given) / rate);
      if (given == 0) pictures_.check(scaler.scale(frame));
      while (given < due) {
        use(scaler.latest());
        ++given;
      }
      pictures_.check(scaler.scale(frame));
      if (given > due) return;
      use(scaler.latest());
      ++given;
    });
  }

  void read_sound(int rate, const std::function<void(std::span<const float>)>& use) override {
    // Time stamps are coarser than samples.
    constexpr double tolerance = 0.02;
    const double origin = pictures_ ? pictures_.start() : sound_.start();
    Owned<SwrContext, swr_free> resampler;
    std::array<int, 3> source{};
    std::vector<float> samples;
    double heard = 0;  // in seconds
    Index surplus = 0;
    const auto convert = [&](std::uint8_t* const* planes, int count) {
      samples.resize(swr_get_out_samples(resampler.get(), count));
      auto* to = reinterpret_cast<std::uint8_t*>(samples.data());
      const int made = swr_convert(resampler.get(), &to, static_cast<int>(samples.size()),
                                   const_cast<const std::uint8_t**>(planes), count);
      sound_.check(made);
      const Index dropped = std::min<Index>(surplus, made);
      surplus -= dropped;
      use(std::span(samples).subspan(dropped, made - dropped));
    };
    sound_.decode([&](const AVFrame& frame, double time) {
      const std::array now{frame.format, frame.sample_rate, frame.ch_layout.nb_channels};
      if (now != source) {
        if (resampler) convert(nullptr, 0);
        resampler.reset(make_resampler(frame, rate));
        source = now;
      }
      const double gap = time - origin - heard;
      sound_.check_gap(gap);
      if (std::abs(gap) > tolerance) {
        heard += gap;
        if (gap > 0) use(std::vector<float>(std::lround(gap * rate)));
        if (gap < 0) surplus += std::lround(-gap * rate);
      }
      convert(frame.extended_data, frame.nb_samples);
      heard += static_cast<double>(frame.nb_samples) / frame.sample_rate;
    });
    convert(nullptr, 0);
  }

 private:
  [[nodiscard]] SwrContext* make_resampler(const AVFrame& frame, int rate) const {
    AVChannelLayout mono{};
    AVChannelLayout channels{};
    av_channel_layout_default(&mono, 1);
    av_channel_layout_default(&channels, frame.ch_layout.nb_channels);
    SwrContext* made = nullptr;
    sound_.check(swr_alloc_set_opts2(&made, &mono, AV_SAMPLE_FMT_FLT, rate, &channels,
                                     AVSampleFormat(frame.format), frame.sample_rate, 0, nullptr));
    Owned<SwrContext, swr_free> resampler(made);
    const std::vector<double> shares(channels.nb_channels, 1.0 / channels.nb_channels);
    sound_.check(swr_set_matrix(made, shares.data(), channels.nb_channels));
    sound_.check(swr_init(made));
    return resampler.release();
  }

  Stream pictures_;
  Stream sound_;
};

}  // namespace
}  // namespace gyrus::film

gyrus::film::Film* gyrus_open_film(const char* file) {
  av_log_set_level(AV_LOG_QUIET);
  return new gyrus::film::Decoder(file);
}
