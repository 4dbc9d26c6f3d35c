// The only code that calls MPI. It is built as a library of its own, which --mpi loads.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/ranks/exchange.hpp"

namespace netweave {
namespace {

// MPI counts in an int, so a message goes in pieces. A shorter piece than this is the last.
constexpr std::size_t kPieceBytes = std::size_t{1} << 24U;

// Lets other processes have the core while a rank waits, the more so the longer that takes.
class Wait {
 public:
  explicit Wait(const Exchange::Waiting& waiting) : waiting_(waiting) {}

  void pause(int rank) {
    using namespace std::chrono_literals;
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start_;
    if (waited < 20us) return;
    if (waited < 20ms) {
      std::this_thread::yield();
      return;
    }
    if (waiting_) waiting_(rank, waited.count());
    std::this_thread::sleep_for(100us);
  }

 private:
  const Exchange::Waiting& waiting_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// MPI's default handler of errors ends all ranks with a message, so no call returns one.
class MpiExchange final : public Exchange {
 public:
  MpiExchange() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiExchange(const MpiExchange&) = delete;
  MpiExchange& operator=(const MpiExchange&) = delete;
  // After an exchange that was cut short, this would wait for the missing rank.
  ~MpiExchange() override {
    if (requests_.empty()) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void all_to_all(std::span<const Message> outgoing, std::span<Message> incoming,
                  const Waiting& waiting) override {
    Wait wait(waiting);
    for (int step = 1; step < size_; ++step) {
      const int to = (rank_ + step) % size_;
      send(outgoing[to], to);
    }
    for (int step = 1; step < size_; ++step) {
      const int from = (rank_ + size_ - step) % size_;
      receive(incoming[from], from, wait);
    }
    for (auto& [request, peer] : requests_) finish(request, peer, wait);
    requests_.clear();
  }

 private:
  void send(const Message& message, int to) {
    for (std::size_t sent = 0; sent <= message.size(); sent += kPieceBytes) {
      MPI_Isend(message.data() + sent,
                static_cast<int>(std::min(kPieceBytes, message.size() - sent)), MPI_BYTE, to, 0,
                MPI_COMM_WORLD, &requests_.emplace_back(MPI_REQUEST_NULL, to).first);
    }
  }

  static void receive(Message& message, int from, Wait& wait) {
    std::size_t received = 0;
    for (int count = kPieceBytes; count == kPieceBytes; received += count) {
      MPI_Status status{};
      for (int has_come = 0;; wait.pause(from)) {
        MPI_Iprobe(from, 0, MPI_COMM_WORLD, &has_come, &status);
        if (has_come != 0) break;
      }
      MPI_Get_count(&status, MPI_BYTE, &count);
      message.resize(received + count);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(message.data() + received, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, &request);
      finish(request, from, wait);
    }
  }

  static void finish(MPI_Request& request, int peer, Wait& wait) {
    for (int is_done = 0;; wait.pause(peer)) {
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
      if (is_done != 0) return;
    }
  }

  int rank_ = 0;
  int size_ = 1;
  std::vector<std::pair<MPI_Request, int>> requests_;  // the sends under way, with their ranks
};

}  // namespace
}  // namespace netweave

// The caller owns what it returns, and may call it only once.
extern "C" netweave::Exchange* netweave_start_mpi() { return new netweave::MpiExchange; }
