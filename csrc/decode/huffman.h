// DEFLATE's Huffman codes. It accepts no code that zlib rejects.
#pragma once

#include "decode/portable.h"

namespace labelscan::decode {

constexpr uint32_t kLongestCode = 15;
constexpr uint32_t kEndOfBlock = 256;

// An entry says all about a symbol in 16 bits. The low 5 hold how many bits it takes, extra bits
// included, so one shift consumes it. Zero is no entry: the symbol is invalid.
LABELSCAN_HD uint32_t entry_bits(uint32_t entry) { return entry & 31; }

// Above those: 3 bits for the number of extra bits or a marker, then the literal or the length less 3.
struct LengthAlphabet {
  static constexpr uint32_t kSymbols = 288;
  static constexpr uint32_t kEnd = 6;
  static constexpr uint32_t kLiteral = 7;

  LABELSCAN_HD static uint32_t entry(uint32_t symbol, uint32_t bits) {
    if (symbol < kEndOfBlock) return symbol << 8 | kLiteral << 5 | bits;
    if (symbol == kEndOfBlock) return kEnd << 5 | bits;
    const uint32_t code = symbol - kEndOfBlock - 1;
    if (code < 8) return code << 8 | bits;
    if (code >= 28) return code == 28 ? 255 << 8 | bits : 0;
    const uint32_t extra = code / 4 - 1;
    return (4 + code % 4) << extra << 8 | extra << 5 | (bits + extra);
  }

  LABELSCAN_HD static uint32_t extra_bits(uint32_t entry) { return entry >> 5 & 7; }
  LABELSCAN_HD static bool is_literal(uint32_t entry) { return extra_bits(entry) == kLiteral; }

  LABELSCAN_HD static uint32_t length(uint32_t entry, uint32_t taken) {
    return 3 + (entry >> 8) + (taken >> (entry_bits(entry) - extra_bits(entry)));
  }
};

// Above those: the two leading bits of the distance less 1, and from bit 8 the number of extra bits.
struct DistanceAlphabet {
  static constexpr uint32_t kSymbols = 32;

  LABELSCAN_HD static uint32_t entry(uint32_t symbol, uint32_t bits) {
    if (symbol < 4) return symbol << 5 | bits;
    const uint32_t extra = symbol / 2 - 1;
    return symbol < 30 ? extra << 8 | (2 + symbol % 2) << 5 | (bits + extra) : 0;
  }

  LABELSCAN_HD static uint32_t distance(uint32_t entry, uint32_t taken) {
    const uint32_t extra = entry >> 8;
    return 1 + ((entry >> 5 & 3) << extra) + (taken >> (entry_bits(entry) - extra));
  }
};

// The code in which a block's header gives the lengths of the other two.
struct HeaderAlphabet {
  static constexpr uint32_t kSymbols = 19;

  LABELSCAN_HD static uint32_t entry(uint32_t symbol, uint32_t bits) { return symbol << 8 | bits; }
};

LABELSCAN_HD uint32_t reverse_bits(uint32_t code, uint32_t length) {
  code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
  code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
  code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
  return ((code & 0xff) << 8 | code >> 8) >> (16 - length);
}

template <class Alphabet, uint32_t TableBits>
class Huffman {
 public:
  // False unless the code is complete, or has at most one symbol, of one bit, where `may_be_lone`.
  LABELSCAN_HD_OUTLINED bool build(const uint8_t* lengths, uint32_t symbols, bool may_be_lone) {
    for (uint16_t& count : per_length_) count = 0;
    for (uint32_t symbol = 0; symbol < symbols; ++symbol) {
      if (lengths[symbol] != 0) ++per_length_[lengths[symbol]];
    }
    uint32_t filled = 0;
    uint32_t used = 0;
    for (uint32_t length = 1; length <= kLongestCode; ++length) {
      ends_[length] = static_cast<uint16_t>(used);
      used += per_length_[length];
      filled += uint32_t{per_length_[length]} << (kLongestCode - length);
    }
    if (filled != 1U << kLongestCode && !(may_be_lone && used <= 1 && used == per_length_[1])) return false;
    for (uint32_t symbol = 0; symbol < symbols; ++symbol) {
      const uint32_t length = lengths[symbol];
      if (length != 0) sorted_[ends_[length]++] = static_cast<uint16_t>(Alphabet::entry(symbol, length));
    }
    fill_table();
    return true;
  }

  // The entry of the symbol that `bits` start with.
  [[nodiscard]] LABELSCAN_HD uint32_t find(uint32_t bits) const {
    const uint32_t entry = table_[bits & ((1U << TableBits) - 1)];
    return LABELSCAN_LIKELY(entry != 0) ? entry : find_long(bits);
  }

 private:
  // The table for codes of one more bit starts as two copies of the one before.
  LABELSCAN_HD void fill_table() {
    table_[0] = 0;
    uint32_t code = 0;
    uint32_t rank = 0;
    for (uint32_t length = 1; length <= TableBits; ++length) {
      const uint32_t half = 1U << (length - 1);
      for (uint32_t i = 0; i < half; ++i) table_[half + i] = table_[i];
      for (; rank < ends_[length]; ++rank) table_[reverse_bits(code++, length)] = sorted_[rank];
      code <<= 1;
    }
    first_long_code_ = static_cast<uint16_t>(code);
  }

  [[nodiscard]] LABELSCAN_HD uint32_t find_long(uint32_t bits) const {
    const uint32_t leading = reverse_bits(bits & 0xffff, 16);
    uint32_t first = first_long_code_;
    for (uint32_t length = TableBits + 1; length <= kLongestCode; ++length) {
      const uint32_t offset = (leading >> (16 - length)) - first;
      if (offset < per_length_[length]) return sorted_[ends_[length - 1] + offset];
      first = (first + per_length_[length]) << 1;
    }
    return 0;
  }

  uint16_t table_[1U << TableBits];
  uint16_t sorted_[Alphabet::kSymbols];  // Entries in the order of their codes.
  uint16_t per_length_[kLongestCode + 1];
  uint16_t ends_[kLongestCode + 1];  // Where each length's entries end in sorted_.
  uint16_t first_long_code_;
};

}  // namespace labelscan::decode
