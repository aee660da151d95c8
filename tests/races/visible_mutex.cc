// ThreadSanitizer can't see into the prebuilt absl::Mutex. These definitions take its place, in the
// libraries too, with plain atomics that it does see. They poll, which is fast enough for a test.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"

namespace absl {
namespace {

// Otherwise a mutex's word counts its readers.
constexpr intptr_t kWriter = -1;

void Pause() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

template <typename Predicate>
bool Poll(Mutex& mutex, synchronization_internal::KernelTimeout timeout, Predicate done) {
  while (!done()) {
    if (timeout.has_timeout() && timeout.ToChronoDuration().count() == 0) return false;
    mutex.unlock();
    Pause();
    mutex.lock();
  }
  return true;
}

}  // namespace

bool Mutex::try_lock() {
  intptr_t free = 0;
  return mu_.compare_exchange_strong(free, kWriter, std::memory_order_acquire,
                                     std::memory_order_relaxed);
}

void Mutex::lock() {
  while (!try_lock()) Pause();
}

void Mutex::unlock() { mu_.store(0, std::memory_order_release); }

void Mutex::lock_shared() {
  for (intptr_t readers = 0; !mu_.compare_exchange_strong(
           readers, readers + 1, std::memory_order_acquire, std::memory_order_relaxed);) {
    if (readers != kWriter) continue;
    readers = 0;
    Pause();
  }
}

void Mutex::unlock_shared() { mu_.fetch_sub(1, std::memory_order_release); }

void ReleasableMutexLock::Release() { std::exchange(mu_, nullptr)->unlock(); }

bool Mutex::AwaitCommon(const Condition& cond, synchronization_internal::KernelTimeout t) {
  return Poll(*this, t, [&] { return cond.Eval(); });
}

bool Mutex::LockWhenCommon(const Condition& cond, synchronization_internal::KernelTimeout t,
                           bool /*write*/) {
  lock();
  return AwaitCommon(cond, t);
}

// Its word counts the signals, each of which wakes every waiter.
bool CondVar::WaitCommon(Mutex* mutex, synchronization_internal::KernelTimeout t) {
  const intptr_t before = cv_.load(std::memory_order_relaxed);
  return !Poll(*mutex, t, [&] { return cv_.load(std::memory_order_relaxed) != before; });
}

void CondVar::Signal() { SignalAll(); }
void CondVar::SignalAll() { cv_.fetch_add(1, std::memory_order_relaxed); }

}  // namespace absl
