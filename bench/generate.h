// What the generators of the benchmarks' input share.

#ifndef MILLRACE_BENCH_GENERATE_H_
#define MILLRACE_BENCH_GENERATE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <numbers>
#include <random>
#include <string>

using Random = std::mt19937_64;

// Appends one line. `offset` is about where it falls in the whole data set.
using LineWriter =
    std::function<void(Random& random, uint64_t offset, std::string& out)>;

struct Kind {
  std::function<LineWriter()> make_writer;
  std::string extension = "txt";
  std::string header;
};

// Zipf(1.0) below `count`, by inverting the harmonic number H(n) = ln(n + 1/2)
// + gamma.
class Zipf {
 public:
  explicit Zipf(size_t count)
      : count_(count), total_(std::log(count + 0.5) + std::numbers::egamma) {}

  size_t operator()(Random& random) const {
    const double harmonic = (random() >> 11) * 0x1p-53 * total_;
    return std::min<size_t>(std::exp(harmonic - std::numbers::egamma) - 0.5,
                            count_ - 1);
  }

 private:
  size_t count_;
  double total_;
};

// By name.
std::map<std::string, Kind> TableKinds();

#endif  // MILLRACE_BENCH_GENERATE_H_
