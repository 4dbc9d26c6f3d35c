#include "core/kernel/mail.hpp"

#include "core/processor.hpp"

namespace netweave {

Arrival& Outboxes::post_within_process() { return within_process_.emplace_back(); }

void Outboxes::extend(ProcessId to) {
  Outbox& outbox = outboxes_[to];
  if (outbox.chunk == nullptr) addressed_.push_back(to);
  const BlockPool::Handle handle = chunks_.take();
  auto* chunk = new (chunks_.at(handle)) MailChunk;
  chunk->older = outbox.chunk;
  chunk->handle = handle;
  outbox.chunk = chunk;
  outbox.free = MailChunk::kCapacity;
}

void MailPrefetcher::fetch(const MailChunk& chunk, std::uint32_t first) {
  prefetch_line(&chunk);
  for (const Arrival& arrival : std::span(chunk.arrivals).subspan(first)) prefetch_line(&arrival);
}

void MailPrefetcher::add(const Mail& mail) {
  fetch(*mail.newest, mail.free);
  reached_.push_back(mail.newest);
}

void MailPrefetcher::step() {
  while (!reached_.empty() && reached_.back()->older == nullptr) reached_.pop_back();
  if (reached_.empty()) return;
  reached_.back() = reached_.back()->older;
  fetch(*reached_.back());
}

}  // namespace netweave
