#include "core/ranks/ranks.hpp"

#include <numeric>
#include <optional>

#include "core/error.hpp"

namespace netweave {
namespace {

// The last byte of every message. Any but the first follows the text of an error.
enum class Condition : std::uint8_t { sound, bad_input, out_of_memory, internal_error };

std::pair<Condition, std::string> condition_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& known) {
    return {Condition::bad_input, known.what()};
  } catch (const std::bad_alloc&) {
    return {Condition::out_of_memory, "out of memory"};
  } catch (const std::exception& known) {
    return {Condition::internal_error, known.what()};
  } catch (...) {
    return {Condition::internal_error, "an exception of an unknown type"};
  }
}

std::exception_ptr error_of(Condition condition, int rank, std::string text) {
  if (rank > 0) text = "on rank " + std::to_string(rank) + ": " + text;
  if (condition == Condition::bad_input) return std::make_exception_ptr(InputError(text));
  if (condition == Condition::out_of_memory) return std::make_exception_ptr(std::bad_alloc());
  return std::make_exception_ptr(std::runtime_error(text));
}

}  // namespace

struct Ranks::State {
  std::optional<RankFailure> send(Condition condition) {
    for (Exchange::Message& message : outgoing) Packer{message}(condition);
    exchange.all_to_all(outgoing, incoming, waiting);
    std::swap(outgoing[exchange.rank()], incoming[exchange.rank()]);
    for (Exchange::Message& message : outgoing) message.clear();
    for (int rank = 0; rank < exchange.size(); ++rank) {
      Exchange::Message& message = incoming[rank];
      const auto theirs = static_cast<Condition>(message.back());
      message.pop_back();
      if (theirs != Condition::sound)
        return RankFailure{rank, error_of(theirs, rank, Unpacker(message).take<std::string>())};
    }
    return std::nullopt;
  }

  Exchange& exchange;
  std::vector<Exchange::Message> outgoing;
  std::vector<Exchange::Message> incoming;
  Exchange::Waiting waiting = {};
  WindowCosts costs = {};
};

Ranks::Ranks(Exchange& exchange) : own_(exchange.rank()), count_(exchange.size()) {
  const std::vector<Exchange::Message> blank(count_);
  state_ = std::make_shared<State>(State{exchange, blank, blank});
}

Packer Ranks::to(int rank) const { return Packer(state_->outgoing[rank]); }

void Ranks::exchange() const {
  // It is no std::exception, so that nothing but the caller of the whole run can catch it.
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass, hicpp-exception-baseclass)
  if (const auto failure = state_->send(Condition::sound)) throw RankFailure(*failure);
}

Unpacker Ranks::from(int rank) const { return Unpacker(state_->incoming[rank]); }

std::int64_t Ranks::least(std::int64_t value) const {
  return are_several() ? std::ranges::min(of_all(value)) : value;
}

std::int64_t Ranks::sum(std::int64_t value) const {
  const std::vector<std::int64_t> all = of_all(value);
  return std::reduce(all.begin(), all.end());
}

void Ranks::gather_in_turn(const std::function<void(Packer&)>& write,
                           const std::function<void(Unpacker&)>& read) const {
  for (int rank = 1; rank < count_; ++rank) {
    if (Packer out = to(0); rank == own_) write(out);
    exchange();
    if (Unpacker in = from(rank); is_first()) read(in);
    state_->outgoing[0] = Exchange::Message();
    state_->incoming[rank] = Exchange::Message();
  }
}

RankFailure Ranks::fail(const std::exception_ptr& error) const {
  const auto [condition, text] = condition_of(error);
  for (Exchange::Message& message : state_->outgoing) {
    message.clear();
    Packer{message}(text);
  }
  return state_->send(condition).value();
}

void Ranks::while_waiting(Exchange::Waiting waiting) const {
  if (state_) state_->waiting = std::move(waiting);
}

WindowCosts& Ranks::costs() const { return state_->costs; }

}  // namespace netweave
