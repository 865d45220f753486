#include "runs/deflate_runs.h"

#include <algorithm>
#include <array>
#include <queue>

namespace labelscan::runs {
namespace {

constexpr uint32_t kEndOfBlock = 256;
constexpr uint32_t kSymbols = 286;
constexpr uint32_t kShortestMatch = 3;
constexpr uint32_t kLongestMatch = 258;

// A symbol of a Huffman code, and the plain bits that follow it.
struct Token {
  uint32_t symbol;
  uint32_t extra = 0;
  uint32_t extra_bits = 0;
};

class BitWriter {
 public:
  void put(uint32_t bits, uint32_t count) {
    held_ |= uint64_t{bits} << count_;
    for (count_ += count; count_ >= 8; count_ -= 8, held_ >>= 8) bytes_.push_back(static_cast<char>(held_));
  }
  void pad_to_byte() { put(0, (8 - count_) % 8); }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
  uint64_t held_ = 0;
  uint32_t count_ = 0;
};

// Huffman's code lengths. At least two weights are above zero.
std::vector<uint32_t> depths_of(const std::vector<uint64_t>& weights) {
  using Node = std::pair<uint64_t, size_t>;
  std::priority_queue<Node, std::vector<Node>, std::greater<>> lightest;
  std::vector<size_t> parents(weights.size());
  for (size_t leaf = 0; leaf < weights.size(); ++leaf) {
    if (weights[leaf] != 0) lightest.emplace(weights[leaf], leaf);
  }
  while (lightest.size() > 1) {
    uint64_t weight = 0;
    for (int child = 0; child < 2; ++child, lightest.pop()) {
      weight += lightest.top().first;
      parents[lightest.top().second] = parents.size();
    }
    lightest.emplace(weight, parents.size());
    parents.push_back(0);
  }
  std::vector<uint32_t> depths(parents.size());
  for (size_t node = parents.size(); node-- != 0;)
    depths[node] = parents[node] == 0 ? 0 : depths[parents[node]] + 1;
  depths.resize(weights.size());
  return depths;
}

class Code {
 public:
  Code(const std::vector<Token>& tokens, uint32_t symbols, uint32_t longest) : bits_(symbols) {
    std::vector<uint64_t> weights(symbols);
    for (const Token& token : tokens) ++weights[token.symbol];
    // Weights that are more alike give a flatter tree.
    for (lengths_ = depths_of(weights); *std::max_element(lengths_.begin(), lengths_.end()) > longest;) {
      for (uint64_t& weight : weights) weight -= weight / 2;
      lengths_ = depths_of(weights);
    }
    for (uint32_t length = 1, next = 0; length <= longest; ++length, next <<= 1) {
      for (uint32_t symbol = 0; symbol < symbols; ++symbol) {
        if (lengths_[symbol] != length) continue;
        for (uint32_t bit = 0; bit < length; ++bit) bits_[symbol] |= (next >> bit & 1) << (length - 1 - bit);
        ++next;
      }
    }
  }

  [[nodiscard]] const std::vector<uint32_t>& lengths() const { return lengths_; }

  void write(const std::vector<Token>& tokens, BitWriter& out) const {
    for (const Token& token : tokens) {
      const uint32_t length = lengths_[token.symbol];
      out.put(bits_[token.symbol] | token.extra << length, length + token.extra_bits);
    }
  }

 private:
  std::vector<uint32_t> lengths_;
  std::vector<uint32_t> bits_;  // In the order of writing
};

// One more extra bit, a zero, is the code of the distance 1.
Token match(uint32_t length) {
  if (length == kLongestMatch) return {kSymbols - 1, 0, 1};
  const uint32_t above_shortest = length - kShortestMatch;
  const uint32_t bits = above_shortest < 8 ? 0 : 29 - __builtin_clz(above_shortest);
  return {kEndOfBlock + 1 + 4 * bits + (above_shortest >> bits), above_shortest & ((1U << bits) - 1),
          bits + 1};
}

std::vector<Token> tokens_of(const std::vector<ByteRun>& runs) {
  std::vector<Token> tokens;
  tokens.reserve(3 * runs.size());
  for (const ByteRun& run : runs) {
    tokens.push_back({run.byte});
    uint32_t left = run.length - 1;
    for (; left >= kShortestMatch; left -= std::min(left, kLongestMatch))
      tokens.push_back(match(std::min(left, kLongestMatch)));
    tokens.insert(tokens.end(), left, {run.byte});
  }
  tokens.push_back({kEndOfBlock});
  return tokens;
}

void write_block_header(std::vector<uint32_t> lengths, BitWriter& out) {
  constexpr std::array<uint32_t, 19> kOrder{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  constexpr uint32_t kManyZeros = 18;
  constexpr uint32_t kFewestZeros = 11;
  constexpr uint32_t kMostZeros = 138;
  lengths.insert(lengths.end(), 2, 1);  // Two distances make a complete code.
  std::vector<Token> tokens;
  for (size_t at = 0; at < lengths.size();) {
    uint32_t zeros = 0;
    while (lengths[at + zeros] == 0 && zeros < kMostZeros) ++zeros;
    tokens.push_back(zeros < kFewestZeros ? Token{lengths[at]} : Token{kManyZeros, zeros - kFewestZeros, 7});
    at += zeros < kFewestZeros ? 1 : zeros;
  }
  const Code code(tokens, kOrder.size(), 7);
  out.put(0b101, 3);  // The last block, with codes of its own
  out.put(kSymbols - 257, 5);
  out.put(2 - 1, 5);
  out.put(kOrder.size() - 4, 4);
  for (const uint32_t symbol : kOrder) out.put(code.lengths()[symbol], 3);
  code.write(tokens, out);
}

uint32_t adler_of(const std::vector<ByteRun>& runs) {
  constexpr uint64_t kModulus = 65521;
  uint64_t low = 1;
  uint64_t high = 0;
  for (const ByteRun& run : runs) {
    const uint64_t length = run.length;
    high = (high + length * low + length * (length + 1) / 2 % kModulus * run.byte) % kModulus;
    low = (low + length * run.byte) % kModulus;
  }
  return static_cast<uint32_t>(high << 16 | low);
}

}  // namespace

std::string deflate_runs(const std::vector<ByteRun>& runs) {
  constexpr uint32_t kZlibHeader = 0x0178;
  const std::vector<Token> tokens = tokens_of(runs);
  const Code code(tokens, kSymbols, 15);
  BitWriter out;
  out.put(kZlibHeader, 16);
  write_block_header(code.lengths(), out);
  code.write(tokens, out);
  out.pad_to_byte();
  out.put(__builtin_bswap32(adler_of(runs)), 32);
  return out.take();
}

}  // namespace labelscan::runs
