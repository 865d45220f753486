#include "runs/labels.h"

#include <cmath>
#include <limits>
#include <stdexcept>

#include "cpu/bit_cast.h"

namespace labelscan::runs {
namespace {

uint64_t channel(uint64_t stored, size_t index, const Element& element) {
  const size_t spare_bits = 64 - 8 * element.bytes;
  const uint64_t bits = stored >> (8 * element.bytes * index) << spare_bits;
  return element.big_endian ? __builtin_bswap64(bits) : bits >> spare_bits;
}

Label colour_label(uint64_t stored, const Element& element, Greys greys) {
  const size_t bits = 8 * element.bytes;
  const uint64_t opaque = (uint64_t{1} << bits) - 1;
  const uint64_t red = channel(stored, 0, element);
  const uint64_t green = element.channels > 2 ? channel(stored, 1, element) : red;
  const uint64_t blue = element.channels > 2 ? channel(stored, 2, element) : red;
  const uint64_t alpha = element.channels == 3 ? opaque : channel(stored, element.channels - 1, element);
  const uint64_t rgb = (red << bits | green) << bits | blue;
  if (alpha != opaque) return {bits == 8 ? Kind::kRgba : Kind::kRgba16, rgb << bits | alpha};
  if (greys == Greys::kNumbers && red == green && green == blue) return {Kind::kWhole, red};
  return {bits == 8 ? Kind::kRgb : Kind::kRgb16, rgb};
}

Label float_label(double value) {
  if (std::fabs(value) < 0x1p63 && std::trunc(value) == value)
    return {Kind::kWhole, static_cast<uint64_t>(static_cast<int64_t>(value))};
  const double one_nan = std::numeric_limits<double>::quiet_NaN();
  return {Kind::kFloat, bit_cast<uint64_t>(std::isnan(value) ? one_nan : value)};
}

Label label_of(uint64_t stored, const Element& element, Greys greys) {
  if (element.channels > 1) return colour_label(stored, element, greys);
  const uint64_t bits = channel(stored, 0, element);
  if (element.type == 'b') return {Kind::kWhole, static_cast<uint64_t>(bits != 0)};
  if (element.type == 'u') return {bits < kSignBit ? Kind::kWhole : Kind::kLarge, bits};
  if (element.type == 'f')
    return float_label(element.bytes == 8 ? bit_cast<double>(bits)
                                          : bit_cast<float>(static_cast<uint32_t>(bits)));
  const size_t spare_bits = 64 - 8 * element.bytes;
  return {Kind::kWhole, static_cast<uint64_t>(static_cast<int64_t>(bits << spare_bits) >> spare_bits)};
}

}  // namespace

uint32_t Numbering::number(Label label) {
  if (label.first == Kind::kWhole && label.second < kOwnNumbers) return static_cast<uint32_t>(label.second);
  const auto [place, is_new] = numbers_.try_emplace(label, kOwnNumbers + labels_.size());
  if (is_new) labels_.push_back(label);
  return place->second;
}

Label Numbering::label(uint32_t number) const {
  return number < kOwnNumbers ? Label{Kind::kWhole, number} : labels_[number - kOwnNumbers];
}

uint32_t Labeller::number_new(uint64_t stored) {
  if (numbers_.size() == kMostLabels)
    throw std::length_error("it has more than 262,144 distinct values, so it is a picture and no mask");
  Label label = label_of(stored, element_, greys_);
  saw_colour_ |= label_of(stored, element_, Greys::kNumbers).first >= Kind::kRgb;
  if (label.first == Kind::kWhole && label.second < palette_.size() / 3) {
    uint64_t colour = 0;
    palette_.copy(reinterpret_cast<char*>(&colour), 3, 3 * label.second);
    label = colour_label(colour, {'u', 1, false, 3}, Greys::kColours);
  }
  if (const auto found = mapping_->find(label); found != mapping_->end()) label = found->second;
  numbers_.push_back(numbering_->number(label));
  return numbers_.back();
}

}  // namespace labelscan::runs
