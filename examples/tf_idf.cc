// TF-IDF in three steps, which pass pairs to each other. Each file that holds a
// word is a document. The result is `word<TAB>file<TAB>score`.
//
//   g++ -O2 -shared -fPIC -Iinclude examples/tf_idf.cc -o tf_idf.so
//   mrrun -o scores ./tf_idf.so books/

#include <millrace/millrace.h>

#include <cmath>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace {

// How often each word is in each file.
struct CountWords {
  static constexpr auto kCombiner = millrace::kSum;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) {
      out.Emit(text.assign(word).append("\t").append(chunk.file()), 1);
    }
  }

  void Reduce(std::string_view word_and_file, millrace::Values& counts,
              millrace::Emitter& out) {
    const auto [word, file] = millrace::Cut(word_and_file, '\t');
    out.Emit(file,
             text.assign(word).append("\t") += std::to_string(counts.Sum()));
  }

  std::string text;
};

// Each word's share of its file. With no Map, pairs come as they were emitted.
struct WeighWords {
  void Reduce(std::string_view file, millrace::Values& values,
              millrace::Emitter& out) {
    std::vector<std::pair<std::string, int64_t>> counts;
    double total = 0;
    for (const std::string_view value : values) {
      const auto [word, count] = millrace::Cut(value, '\t');
      total +=
          counts.emplace_back(word, millrace::ParseInteger(count).value_or(0))
              .second;
    }
    for (const auto& [word, count] : counts) {
      // A value is any bytes, so the share need not become text.
      const double share = count / total;
      out.Emit(word,
               std::string(reinterpret_cast<const char*>(&share), sizeof share)
                   .append(file));
    }
    documents.Add();
  }

  millrace::Counter documents{"documents"};
};

// The fewer files a word is in, the more it says about them.
struct Score {
  void Reduce(std::string_view word, millrace::Values& values,
              millrace::Output& out) const {
    std::vector<std::string> uses;
    for (const std::string_view value : values) uses.emplace_back(value);
    const double rarity = std::log(documents / uses.size());
    for (const std::string_view use : uses) {
      double share = 0;
      std::memcpy(&share, use.data(), sizeof share);
      out.Line(word, '\t', use.substr(sizeof share), '\t', share * rarity);
    }
  }

  double documents = millrace::CountSoFar("documents");
};

}  // namespace

MILLRACE_PLUGIN(CountWords, WeighWords, Score);
