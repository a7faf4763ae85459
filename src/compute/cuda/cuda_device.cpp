#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <vector>

#include "entry.hpp"
#include "gyrus/core/error.hpp"
#include "kernels.hpp"

namespace gyrus::compute::cuda {
namespace {

constexpr double mebibyte = 0x1p20;

void check(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA: {}", cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS: {}", cublasGetStatusString(status));
}

void check(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) fail("cuSOLVER: status {}", static_cast<int>(status));
}

using Stream = std::shared_ptr<CUstream_st>;

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

/// Usable on `made` at once, and freed when `used` has done all that it was given before.
Memory allocate_on(const Stream& made, const Stream& used, Index bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, std::max<Index>(bytes, 1), made.get()));
  return {memory, [used](void* pointer) { cudaFreeAsync(pointer, used.get()); }};
}

/// A stream beside the main one, for one host thread at a time.
struct SideLane {
  Stream stream = make_stream();
  std::shared_ptr<cusolverDnContext> solver;

  void copy(void* to, const void* from, Index bytes) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()));
    check(cudaStreamSynchronize(stream.get()));
  }
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int gpu, Index threads) : gpu_(gpu) { grain_.threads = threads; }

  [[nodiscard]] std::string description() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, gpu_));
    return fmt::format("cuda, {}", static_cast<const char*>(properties.name));
  }

  [[nodiscard]] Grain grain() const override { return grain_; }

  void require(double bytes) override {
    int generation = 0;
    std::size_t free = 0;
    std::size_t total = 0;
    cudaError_t status =
        cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, gpu_);
    if (status == cudaSuccess) status = cudaSetDevice(gpu_);
    if (status == cudaSuccess) status = cudaMemGetInfo(&free, &total);
    if (status != cudaSuccess || generation < 8) {
      refuse("--device cuda: GPU {} cannot be used: {}", gpu_,
             status != cudaSuccess ? cudaGetErrorString(status)
                                   : "its compute capability is below 8.0");
    }
    const double needed = bytes + 512 * mebibyte;  // cuBLAS and cuSOLVER take room too.
    const auto available = static_cast<double>(free);
    if (available < needed) {
      refuse(
          "--device cuda: this study needs {:.0f} MiB of GPU memory, but GPU {} has {:.0f} MiB "
          "free",
          needed / mebibyte, gpu_, available / mebibyte);
    }
    // One cache holds tiles and another signs; the rest is room for fragmentation.
    grain_.cache_bytes = static_cast<Index>((available - needed) / 3);

    cudaMemPool_t pool = nullptr;
    std::uint64_t keep_all = std::numeric_limits<std::uint64_t>::max();
    check(cudaDeviceGetDefaultMemPool(&pool, gpu_));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    stream_ = make_stream();
    cublasHandle_t blas = nullptr;
    check(cublasCreate(&blas));
    blas_ = {blas, cublasDestroy};
    check(cublasSetStream(blas, stream_.get()));
  }

  Memory allocate(Index bytes) override { return allocate_on(stream_, stream_, bytes); }

  Memory upload(Memory host, Index bytes) override {
    const auto lane = borrow_lane();
    Memory memory = allocate_on(lane->stream, stream_, bytes);
    lane->copy(memory.get(), host.get(), bytes);
    return memory;
  }

  void download(Block from, Block host) override {
    constexpr Index size = sizeof(float);
    check(cudaGetLastError());
    check(cudaMemcpy2DAsync(host.data, host.stride * size, from.data, from.stride * size,
                            from.columns * size, from.rows, cudaMemcpyDeviceToHost, stream_.get()));
    check(cudaStreamSynchronize(stream_.get()));
  }

  void copy(Block from, Block to) override { cuda::copy(from, to, stream_.get()); }
  void clear(Block block) override { cuda::clear(block, stream_.get()); }

  void multiply(Block a, Block b, Block out, Update update) override {
    if (out.rows == 0 || a.columns == 0) {
      if (update == Update::assign) clear(out);
    } else if (update == Update::add_square) {
      const Memory memory = allocate(out.rows * out.columns * Index{sizeof(float)});
      const Block product{static_cast<float*>(memory.get()), out.rows, out.columns, out.columns};
      gemm(a, b, product, 0);
      add_squares(product, out, stream_.get());
    } else {
      gemm(a, b, out, update == Update::add ? 1 : 0);
    }
  }

  void multiply_elements(Block a, Block b, Block out) override {
    cuda::multiply_elements(a, b, out, stream_.get());
  }
  void add_forms(const Forms& forms, Block losses) override {
    cuda::add_forms(forms, losses, stream_.get());
  }
  void find_least(Block values, Block out) override {
    cuda::find_least(values, out, stream_.get());
  }

  void multiply_pairs(Block x, Index groups, Index reach, Block out) override {
    cuda::multiply_pairs(x, groups, reach, out, stream_.get());
  }

  void tally(Block draws, Block summary, Block maxima) override {
    cuda::tally(draws, summary, maxima, stream_.get());
  }

  void decompose(Index size, double* matrix, double* values) override {
    const auto lane = borrow_lane();
    if (!lane->solver) {
      cusolverDnHandle_t solver = nullptr;
      check(cusolverDnCreate(&solver));
      lane->solver = {solver, cusolverDnDestroy};
      check(cusolverDnSetStream(solver, lane->stream.get()));
    }
    const auto doubles = [&](Index count) {
      return std::static_pointer_cast<double>(
          allocate_on(lane->stream, lane->stream, count * Index{sizeof(double)}));
    };
    const auto n = static_cast<int>(size);
    const auto vectors = doubles(size * size);
    const auto found = doubles(size);
    const auto status = doubles(1);
    int room = 0;
    check(cusolverDnDsyevd_bufferSize(lane->solver.get(), CUSOLVER_EIG_MODE_VECTOR,
                                      CUBLAS_FILL_MODE_LOWER, n, vectors.get(), n, found.get(),
                                      &room));
    const auto work = doubles(room);
    lane->copy(vectors.get(), matrix, size * size * Index{sizeof(double)});
    check(cusolverDnDsyevd(lane->solver.get(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, n,
                           vectors.get(), n, found.get(), work.get(), room,
                           reinterpret_cast<int*>(status.get())));
    int info = 0;
    lane->copy(&info, status.get(), sizeof(info));
    ensure(info == 0, "the eigendecomposition converges");
    lane->copy(matrix, vectors.get(), size * size * Index{sizeof(double)});
    lane->copy(values, found.get(), size * Index{sizeof(double)});
  }

 private:
  /// cuBLAS is column-major, so it computes the transpose: b'a'.
  void gemm(Block a, Block b, Block out, float keep) const {
    const float one = 1;
    check(cublasSgemm_64(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, out.columns, out.rows, a.columns,
                         &one, b.data, b.stride, a.data, a.stride, &keep, out.data, out.stride));
  }

  /// It returns to the idle ones when it is let go.
  std::shared_ptr<SideLane> borrow_lane() {
    check(cudaSetDevice(gpu_));
    const std::scoped_lock lock(mutex_);
    if (idle_lanes_.empty()) idle_lanes_.push_back(std::make_unique<SideLane>());
    SideLane* const lane = idle_lanes_.back().release();
    idle_lanes_.pop_back();
    return {lane, [this](SideLane* returned) {
              const std::scoped_lock again(mutex_);
              idle_lanes_.emplace_back(returned);
            }};
  }

  int gpu_;
  Grain grain_ = cuda::grain;
  Stream stream_;
  std::shared_ptr<cublasContext> blas_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<SideLane>> idle_lanes_;
};

}  // namespace
}  // namespace gyrus::compute::cuda

int gyrus_cuda_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess)
    gyrus::refuse("--device cuda: no GPU can be used: {}", cudaGetErrorString(status));
  return count;
}

gyrus::compute::Device* gyrus_cuda_device(int gpu, gyrus::Index threads) {
  return new gyrus::compute::cuda::CudaDevice(gpu, threads);
}
