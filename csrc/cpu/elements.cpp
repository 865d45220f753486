#include "cpu/elements.h"

#include <algorithm>
#include <array>

#include "cpu/find_runs.h"

namespace labelscan {
namespace {

template <class Word, class Add, class AddNoise>
void for_each_run(const void* data, size_t count, Add add, AddNoise add_noise) {
  if (count == 0) return;
  const auto* bytes = static_cast<const uint8_t*>(data);
  with_best_simd([&](auto simd) { return find_runs<sizeof(Word)>(simd, bytes, count, add, add_noise); });
}

template <class Word>
void remap_words(const void* data, size_t count, const tensor::Encoding& encoding, const tensor::Pairs& pairs,
                 Word* next) {
  std::array<Word, 256> small{};  // Spares the usual labels a search.
  for (size_t bits = 0; bits < small.size(); ++bits)
    small[bits] = static_cast<Word>(pairs.apply(encoding, bits));
  const auto write_run = [&](uint64_t bits, uint64_t length) {
    const Word word = bits < small.size() ? small[bits] : static_cast<Word>(pairs.apply(encoding, bits));
    next = std::fill_n(next, length, word);
  };
  const auto write_noise = [&](const uint8_t* noise) {
    next = std::transform(noise, noise + kCompareBytes, next, [&](uint8_t bits) { return small[bits]; });
  };
  for_each_run<Word>(data, count, write_run, write_noise);
}

}  // namespace

tensor::Survey survey_elements(const void* data, size_t count, const tensor::Encoding& encoding,
                               const tensor::Ignored& ignored) {
  tensor::Survey survey{};
  std::array<uint64_t, 256> small{};  // The usual labels are counted first, and judged once.
  const auto add_run = [&](uint64_t bits, uint64_t length) {
    if (bits < small.size()) {
      small[bits] += length;
    } else {
      survey.add(encoding, ignored, bits, length);
    }
  };
  const auto add_noise = [&](const uint8_t* noise) {
    for (size_t i = 0; i < kCompareBytes; ++i) ++small[noise[i]];
  };
  tensor::with_word(encoding.bytes,
                    [&](auto word) { for_each_run<decltype(word)>(data, count, add_run, add_noise); });
  for (size_t bits = 0; bits < small.size(); ++bits) survey.add(encoding, ignored, bits, small[bits]);
  return survey;
}

void remap_elements(const void* data, size_t count, const tensor::Encoding& encoding,
                    const tensor::Pairs& pairs, void* result) {
  tensor::with_word(encoding.bytes, [&](auto word) {
    remap_words(data, count, encoding, pairs, static_cast<decltype(word)*>(result));
  });
}

}  // namespace labelscan
