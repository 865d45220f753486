// From stored pixels to the small numbers that runs hold. Equal labels get equal numbers in any type.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cpu/tally.h"
#include "runs/key_index.h"

namespace labelscan::runs {

// More distinct values in one file make a picture, whose matrix would fill the memory.
constexpr size_t kMostLabels = size_t{1} << 18;

using Label = std::pair<Kind, uint64_t>;  // A Value that can be compared.
using Mapping = std::map<Label, Label>;

// What the greys of a file with several channels stand for.
enum class Greys : uint8_t { kColours, kNumbers };

// The whole values from 0 to 255 are their own numbers, so the usual mask needs no translation.
class Numbering {
 public:
  uint32_t number(Label label);
  [[nodiscard]] Label label(uint32_t number) const;
  [[nodiscard]] size_t size() const { return kOwnNumbers + labels_.size(); }

 private:
  static constexpr uint32_t kOwnNumbers = 256;
  std::map<Label, uint32_t> numbers_;
  std::vector<Label> labels_;
};

// Numbers the pixels of one file. Where a palette of RGB triples is given, an index stands for its colour.
// The mapping is applied after that. An opaque alpha is dropped. Floats have 4 or 8 bytes.
class Labeller {
 public:
  Labeller(Numbering& numbering, const Element& element, Greys greys, const Mapping& mapping,
           std::string palette)
      : numbering_(&numbering),
        element_(element),
        greys_(greys),
        mapping_(&mapping),
        palette_(std::move(palette)) {}

  // Throws std::length_error past kMostLabels.
  uint32_t number(uint64_t stored) {
    const uint32_t seen = seen_.number(stored);
    return seen < numbers_.size() ? numbers_[seen] : number_new(stored);
  }

  // Whether any pixel was other than an opaque grey.
  [[nodiscard]] bool saw_colour() const { return saw_colour_; }

 private:
  uint32_t number_new(uint64_t stored);

  Numbering* numbering_;
  Element element_;
  Greys greys_;
  bool saw_colour_ = false;
  const Mapping* mapping_;
  std::string palette_;
  KeyIndex seen_;
  std::vector<uint32_t> numbers_;
};

}  // namespace labelscan::runs
