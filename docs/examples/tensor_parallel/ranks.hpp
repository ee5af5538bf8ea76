// The processes of one run, and their all-reduce: NCCL's between GPUs, else MPI's. Without MPI there is one process.
#pragma once
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef WITH_NCCL
#include <cuda_runtime_api.h>
#include <nccl.h>
#endif

#include <stdexcept>
#include <string>
#include <tegula/tegula.hpp>
#include <vector>

class Ranks {
 public:
  int rank = 0;
  int count = 1;

  Ranks() {
#ifdef WITH_MPI
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
#endif
  }

  /// One GPU for each rank, or the CPU where that is the default device.
  [[nodiscard]] tg::Device device() const {
    if (!tg::Device().is_cuda()) return tg::Device::cpu();
    if (count <= tg::Device::cuda_count()) return tg::Device::cuda(rank);
    throw std::runtime_error("there are " + std::to_string(count) + " ranks and " +
                             std::to_string(tg::Device::cuda_count()) +
                             " GPUs, and NCCL needs a GPU for each. Start fewer ranks, or set TEGULA_DEVICE=cpu.");
  }

  void connect([[maybe_unused]] tg::Device on) {
#ifdef WITH_NCCL
    if (!on.is_cuda()) return;
    if (cudaSetDevice(on.index()) != cudaSuccess) throw std::runtime_error("cudaSetDevice failed");
    ncclUniqueId id;
    if (rank == 0) must(ncclGetUniqueId(&id));
#ifdef WITH_MPI
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
#endif
    must(ncclCommInitRank(&communicator_, count, id, rank));
#endif
  }

  /// Sums over the ranks, after the stream's earlier work. Gives the name of what did it.
  const char* all_reduce([[maybe_unused]] const tg::Stream& stream,
                         [[maybe_unused]] const tg::Span<float>& values) const {
#ifdef WITH_NCCL
    if (communicator_ != nullptr) {
      must(ncclAllReduce(values.data(), values.data(), values.size(), ncclFloat, ncclSum, communicator_,
                         stream.native()));
      return "NCCL";
    }
#endif
#ifdef WITH_MPI
    std::vector<float> host = stream.download(values);
    MPI_Allreduce(MPI_IN_PLACE, host.data(), static_cast<int>(host.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    stream.upload(values, host);
    return "MPI";
#else
    return "no collective";
#endif
  }

  /// Not a destructor: after an error the process should end at once, so that mpirun ends the others.
  void finish() const {
#ifdef WITH_NCCL
    if (communicator_ != nullptr) must(ncclCommDestroy(communicator_));
#endif
#ifdef WITH_MPI
    MPI_Finalize();
#endif
  }

#ifdef WITH_NCCL
 private:
  static void must(ncclResult_t status) {
    if (status != ncclSuccess) throw std::runtime_error(ncclGetErrorString(status));
  }

  ncclComm_t communicator_ = nullptr;
#endif
};
