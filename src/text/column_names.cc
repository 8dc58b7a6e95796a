#include "text/column_names.h"

#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <map>

#include "millrace/decimal.h"

namespace millrace {
namespace {

std::string Loose(std::string_view name) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* const fold =
      icu::Normalizer2::getNFKCCasefoldInstance(error);
  std::string loose;
  fold->normalize(icu::UnicodeString::fromUTF8(name), error)
      .toUTF8String(loose);
  return std::string(sdk::detail::WithoutBlanks(loose));
}

}  // namespace

std::vector<size_t> FindColumns(Names columns, std::string_view name,
                                bool exact) {
  std::vector<size_t> found;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] == name) found.push_back(i);
  }
  if (!found.empty() || exact) return found;
  const std::string loose = Loose(name);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (Loose(columns[i]) == loose) found.push_back(i);
  }
  return found;
}

std::vector<size_t> MatchColumns(Names own, Names all, bool exact) {
  std::vector<size_t> places(own.size(), all.size());
  std::vector<bool> taken(all.size());
  const auto match_by = [&](auto spell) {
    std::multimap<std::string, size_t> free;
    for (size_t place = 0; place < all.size(); ++place) {
      if (!taken[place]) free.emplace(spell(all[place]), place);
    }
    for (size_t i = 0; i < own.size() && !free.empty(); ++i) {
      if (places[i] < all.size()) continue;
      const auto [first, last] = free.equal_range(spell(own[i]));
      if (first == last) continue;
      taken[places[i] = first->second] = true;
      free.erase(first);
    }
  };
  match_by([](const std::string& name) { return name; });
  if (!exact && std::ranges::count(places, all.size()) > 0) match_by(Loose);
  return places;
}

bool IsTotalLabel(std::string_view cell) {
  if (cell.size() < 5 || cell.size() > 16) return false;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string word = Loose(cell);
  return word == "total" || word == "totals" || word == "grand total" ||
         word == "subtotal";
}

}  // namespace millrace
