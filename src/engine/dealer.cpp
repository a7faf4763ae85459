#include "dealer.hpp"

#include <chrono>
#include <exception>
#include <list>
#include <optional>
#include <thread>
#include <utility>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/schedule.hpp"
#include "stopwatch.hpp"

namespace gyrus::engine {
namespace {

enum class Topic { ask, answer, progress, stop };

struct Message {
  Topic topic;
  Range units;
  double cost = 0;
};

class Dealer {
 public:
  /// `team` lists the ranks that take part.
  Dealer(const World& world, std::span<const Unit> units, const std::vector<int>& team,
         const std::function<void(double)>& advance)
      : world_(world), schedule_(units), advance_(advance) {
    const Index place = std::ranges::find(team, world.rank()) - team.begin();
    if (place == std::ssize(team)) return;
    left_ = schedule_.deal(std::ssize(team))[place];
    for (Index distance = 1; distance < std::ssize(team); distance *= 2) {
      partners_.push_back(team[(place + distance) % std::ssize(team)]);
    }
  }

  std::optional<Index> next() {
    listen();
    for (auto partner = partners_.begin(); left_.empty() && !stopped_ && partner != partners_.end();
         ++partner) {
      answered_ = false;
      send(*partner, {Topic::ask});
      wait_until([&] { return answered_; });
    }
    if (stopped_ || left_.empty()) return std::nullopt;
    return left_.begin++;
  }

  void finished(Index unit) {
    unreported_ += schedule_.share(unit);
    if (world_.is_root() || since_report_.seconds() > 0.5) report();
  }

  /// Partners pass it on.
  void stop() {
    if (std::exchange(stopped_, true) || leaving_) return;
    for (const int partner : partners_) send(partner, {Topic::stop});
  }

  /// Collective. Every send is synchronous, so no message is under way once all ranks are here.
  void leave() {
    report();
    leaving_ = true;
    wait_until([&] { return outbox_.empty(); });
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(world_.comm(), &barrier);
    wait_until([&] { return has_ended(barrier); });
    // What is left are answers, which their askers have received.
    wait_until([&] { return outbox_.empty(); });
  }

 private:
  struct Sent {
    Message message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool has_ended(MPI_Request& request) {
    int ended = 0;
    MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    return ended != 0;
  }

  void send(int to, Message message) {
    Sent& sent = outbox_.emplace_back(Sent{message});
    MPI_Issend(&sent.message, sizeof(Message), MPI_BYTE, to, 0, world_.comm(), &sent.request);
  }

  void report() {
    since_report_ = {};
    const double cost = std::exchange(unreported_, 0);
    if (world_.is_root()) {
      advance_(cost);
    } else {
      send(0, {.topic = Topic::progress, .cost = cost});
    }
  }

  bool has_mail(MPI_Status& status) const {
    // A probe may only notice a message by the progress that an earlier one made.
    int waiting = 0;
    for (int probe = 0; probe < 2 && waiting == 0; ++probe) {
      MPI_Iprobe(MPI_ANY_SOURCE, 0, world_.comm(), &waiting, &status);
    }
    return waiting != 0;
  }

  void listen() {
    for (MPI_Status status; has_mail(status);) {
      Message message{};
      MPI_Recv(&message, sizeof(Message), MPI_BYTE, status.MPI_SOURCE, 0, world_.comm(),
               MPI_STATUS_IGNORE);
      switch (message.topic) {
        case Topic::ask: {
          const Range spare = schedule_.spare(left_);
          left_.end = spare.begin;
          send(status.MPI_SOURCE, {Topic::answer, spare});
          break;
        }
        case Topic::answer:
          left_ = message.units;
          answered_ = true;
          break;
        case Topic::progress:
          advance_(message.cost);
          break;
        case Topic::stop:
          stop();
          break;
      }
    }
    outbox_.remove_if([](Sent& sent) { return has_ended(sent.request); });
  }

  /// Sleeps rather than spins, since a busy rank may share this core.
  template <typename Condition>
  void wait_until(const Condition& holds) {
    std::chrono::microseconds pause{50};
    for (listen(); !holds(); listen()) {
      std::this_thread::sleep_for(pause);
      pause = std::min(pause + pause / 16, std::chrono::microseconds(1000));
    }
  }

  const World& world_;
  Schedule schedule_;
  Range left_;
  const std::function<void(double)>& advance_;
  std::vector<int> partners_;
  std::list<Sent> outbox_;
  double unreported_ = 0;
  Stopwatch since_report_;
  bool answered_ = false;
  bool stopped_ = false;
  bool leaving_ = false;
};

}  // namespace

void deal_units(const World& world, std::span<const Unit> units,
                const std::function<void(const Unit&)>& run,
                const std::function<void(double)>& advance, bool take_part) {
  const std::vector<int> team = world.gather(std::vector<int>(take_part ? 1 : 0, world.rank()));
  ensure(!team.empty(), "some rank takes part");
  Dealer dealer(world, units, team, advance);
  std::exception_ptr error;
  while (const std::optional<Index> unit = dealer.next()) {
    try {
      run(units[*unit]);
      dealer.finished(*unit);
    } catch (...) {
      error = std::current_exception();
      dealer.stop();
    }
  }
  dealer.leave();
  world.together([&] {
    if (error) std::rethrow_exception(error);
  });
}

}  // namespace gyrus::engine
