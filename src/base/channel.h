// A lock-free queue from any number of threads to one.

#ifndef MILLRACE_BASE_CHANNEL_H_
#define MILLRACE_BASE_CHANNEL_H_

#include <blockingconcurrentqueue.h>

#include <chrono>
#include <iterator>
#include <utility>
#include <vector>

namespace millrace {

// Unbounded. Each thread's messages arrive in the order in which it sent them.
template <typename Message>
class Channel {
 public:
  void Send(Message message) { queue_.enqueue(std::move(message)); }

  // Waits for a message, and returns all that have come; none after `timeout`.
  std::vector<Message> Receive(std::chrono::microseconds timeout) {
    constexpr size_t kLargestBatch = 4096;
    std::vector<Message> messages;
    queue_.wait_dequeue_bulk_timed(std::back_inserter(messages), kLargestBatch,
                                   timeout);
    return messages;
  }

 private:
  struct Traits : moodycamel::ConcurrentQueueDefaultTraits {
    // A spinning receiver would take a core from the workers.
    static constexpr int MAX_SEMA_SPINS = 0;
  };

  moodycamel::BlockingConcurrentQueue<Message, Traits> queue_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_CHANNEL_H_
