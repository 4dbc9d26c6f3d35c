#include "tests/support/thread_ranks.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace netweave::test {
namespace {

struct RankInbox {
  std::mutex mutex;
  std::condition_variable has_grown;
  std::vector<std::deque<Exchange::Message>> by_sender;
};

class ThreadExchange final : public Exchange {
 public:
  ThreadExchange(std::span<RankInbox> inboxes, int own) : inboxes_(inboxes), rank_(own) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(inboxes_.size()); }

  void all_to_all(std::span<const Message> outgoing, std::span<Message> incoming,
                  const Waiting& /*waiting*/) override {
    for (int to = 0; to < size(); ++to) {
      if (to == rank_) continue;
      std::unique_lock lock(inboxes_[to].mutex);
      inboxes_[to].by_sender[rank_].push_back(outgoing[to]);
      lock.unlock();
      inboxes_[to].has_grown.notify_one();
    }
    RankInbox& own = inboxes_[rank_];
    std::unique_lock lock(own.mutex);
    for (int from = 0; from < size(); ++from) {
      if (from == rank_) continue;
      own.has_grown.wait(lock, [&] { return !own.by_sender[from].empty(); });
      incoming[from] = std::move(own.by_sender[from].front());
      own.by_sender[from].pop_front();
    }
  }

 private:
  std::span<RankInbox> inboxes_;
  int rank_;
};

}  // namespace

void run_on_ranks(int count, const std::function<void(const Ranks&)>& run) {
  std::vector<RankInbox> inboxes(count);
  for (RankInbox& inbox : inboxes) inbox.by_sender.resize(count);
  std::vector<std::exception_ptr> errors(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      ThreadExchange exchange(inboxes, rank);
      const Ranks ranks(exchange);
      try {
        run(ranks);
        ranks.exchange();
      } catch (const RankFailure& failure) {
        errors[rank] = failure.error;
      } catch (...) {
        errors[rank] = ranks.fail(std::current_exception()).error;
      }
    });
  }
  threads.clear();
  if (errors.front()) std::rethrow_exception(errors.front());
}

}  // namespace netweave::test
