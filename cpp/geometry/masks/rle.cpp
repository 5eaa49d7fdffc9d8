// In the compressed text, each run from the fourth on is written as its difference from the run two
// before. A number is in two's complement, five bits a character, the lowest first. A sixth bit
// says that more follow, and 48 is added to make the character printable.
#include "geometry/masks/rle.hpp"

#include <numeric>

#include "geometry/masks/mask_store.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

constexpr int kDigitBits = 5;
constexpr unsigned kDigitMask = 31;
constexpr unsigned kMoreFollow = 32;
constexpr unsigned kDigits = 64;
constexpr unsigned kFirstCharacter = '0';
constexpr int kMostBits = 60;    // of a number; no image has that many pixels
constexpr Index kPlainRuns = 3;  // those that are not differences

constexpr double kRunNanoseconds = mask_work::kRow / 2;

// Cuts the runs of an RLE at the ends of columns.
class RunCutter {
 public:
  RunCutter(PixelSize size, MaskName name, MaskBuilder& builder)
      : size_(size), name_(name), builder_(builder), missing_(size.height * size.width) {
    builder.start(size);
  }

  void outside(Index length) {
    count(length);
    y_ += length;
  }

  void inside(Index length) {
    count(length);
    if (length == 0) return;
    if (y_ >= size_.height) next_column();
    if (y_ >= size_.height) {
      x_ += y_ / size_.height;
      y_ %= size_.height;
    }
    Index end = y_ + length;
    for (; end > size_.height; end -= size_.height) {
      add(size_.height);
      next_column();
    }
    add(end);
  }

  Mask finish() {
    if (missing_ > 0) refuse_sum(std::to_string(size_.height * size_.width - missing_));
    return builder_.finish();
  }

 private:
  void next_column() {
    ++x_;
    y_ -= size_.height;
  }

  void add(Index end) {
    builder_.add({static_cast<std::int32_t>(x_), static_cast<std::int32_t>(y_),
                  static_cast<std::int32_t>(end)});
    y_ = end;
  }

  void count(Index length) {
    if (static_cast<std::uint64_t>(length) > static_cast<std::uint64_t>(missing_)) {
      if (length < 0) refuse_negative(name_, length);
      refuse_sum("more than the image");
    }
    missing_ -= length;
  }

  [[noreturn]] static void refuse_negative(MaskName name, Index length) {
    fail(name.text() + " has a run of length " + std::to_string(length) + "; expected 0 or more.");
  }

  [[noreturn]] void refuse_sum(const std::string& sum) const {
    fail(name_.text() + " has runs that sum to " + sum + "; expected " +
         std::to_string(size_.height * size_.width) + ", the pixels of its size " + text_of(size_) +
         ".");
  }

  PixelSize size_;
  MaskName name_;
  MaskBuilder& builder_;
  Index missing_;
  Index x_ = 0, y_ = 0;  // of the next pixel, where y_ may reach into later columns
};

[[noreturn]] void refuse_text(MaskName name, const char* problem) {
  fail(name.text() + " has counts that are not compressed RLE: " + problem + ".");
}

// Reads the number at `next`, and moves past it.
inline Index read_number(const char*& next, const char* end, MaskName name) {
  std::uint64_t bits = 0;
  for (int width = kDigitBits;; width += kDigitBits) {
    const unsigned digit = static_cast<unsigned char>(*next++) - kFirstCharacter;
    bits |= std::uint64_t{digit & kDigitMask} << (width - kDigitBits);
    if (digit < kMoreFollow) return static_cast<Index>(bits << (64 - width)) >> (64 - width);
    if (digit >= kDigits) refuse_text(name, "a character is outside \"0\" to \"o\"");
    if (next == end) refuse_text(name, "the text ends inside a number");
    if (width == kMostBits) refuse_text(name, "a number is too long");
  }
}

void read_text(std::string_view text, MaskName name, RunCutter& cutter) {
  const char* next = text.data();
  const char* const end = next + text.size();
  cutter.outside(read_number(next, end, name));
  Index inside = 0;
  Index outside = 0;
  while (next != end) {
    inside += read_number(next, end, name);
    cutter.inside(inside);
    if (next == end) break;
    outside += read_number(next, end, name);
    cutter.outside(outside);
  }
}

class TextWriter {
 public:
  void write(const Mask& mask, std::string& text) {
    // Two numbers a run and a last one, each of at most so many characters.
    characters_.reserve((2 * most_runs(mask) + 1) * (kMostBits / kDigitBits));
    char* next = characters_.data();
    Index runs = 0;
    Index before[2] = {0, 0};
    const auto put = [&](Index length) {
      next = write_number(runs < kPlainRuns ? length : length - before[runs % 2], next);
      before[runs++ % 2] = length;
    };
    // The latest run of ones waits, since it may go on at the top of the next column.
    Index begin = 0;
    Index end = 0;
    for_each_run(mask, [&](PixelRun run) {
      const Index place = run.x * mask.image.height + run.y;
      if (place > end || runs == 0) {
        if (runs > 0) put(end - begin);
        put(place - end);
        begin = place;
      }
      end = place + (run.end - run.y);
    });
    if (runs > 0) put(end - begin);
    const Index rest = mask.image.height * mask.image.width - end;
    if (rest > 0 || runs == 0) put(rest);
    text.append(characters_.data(), next);
  }

 private:
  static char* write_number(Index number, char* next) {
    constexpr Index kHalf = 1 << (kDigitBits - 1);
    for (; number < -kHalf || number >= kHalf; number >>= kDigitBits)
      *next++ = static_cast<char>(kFirstCharacter + kMoreFollow + (number & kDigitMask));
    *next++ = static_cast<char>(kFirstCharacter + (number & kDigitMask));
    return next;
  }

  Buffer<char> characters_;
};

}  // namespace

Mask read_rle(const Rle& rle, MaskName name, MaskBuilder& builder) {
  check_image_size(rle.size, name);
  RunCutter cutter(rle.size, name, builder);
  if (!rle.text.empty()) {
    read_text(rle.text, name, cutter);
    return cutter.finish();
  }
  for (std::size_t k = 0; k < rle.counts.size(); k += 2) {
    cutter.outside(rle.counts[k]);
    if (k + 1 < rle.counts.size()) cutter.inside(rle.counts[k + 1]);
  }
  return cutter.finish();
}

double reading_nanoseconds(std::span<const Rle> rles) {
  Index runs = 0;
  for (const Rle& rle : rles) runs += std::ssize(rle.text) + std::ssize(rle.counts);
  return nanoseconds_for(runs, kRunNanoseconds) +
         nanoseconds_for(std::ssize(rles), mask_work::kDetection);
}

Masks Masks::from_rle(std::span<const Rle> rles, const char* name) {
  return make_masks<MaskBuilder>(
      std::ssize(rles), reading_nanoseconds(rles),
      [&](MaskBuilder& builder, Index row) { return read_rle(rles[row], {name, row}, builder); });
}

RleTexts Masks::to_rle() const {
  constexpr Index kMasksAPart = 16;
  const MaskStore& store = store_of(*this);
  const Index count = size();
  RleTexts texts{{}, std::vector<Index>(count + 1)};
  std::vector<std::string> parts(count / kMasksAPart + 1);
  const double each = nanoseconds_for(2 * store.total_runs / (count + 1), kRunNanoseconds);
  parallel_blocks(count, kMasksAPart, each, [&](Index begin, Index end) {
    TextWriter writer;
    std::string& part = parts[begin / kMasksAPart];
    for (Index row = begin; row < end; ++row) {
      const Index before = std::ssize(part);
      writer.write(store.masks[row], part);
      texts.starts[row + 1] = std::ssize(part) - before;
    }
  });
  std::partial_sum(texts.starts.begin(), texts.starts.end(), texts.starts.begin());
  texts.text.reserve(texts.starts.back());
  for (const std::string& part : parts) texts.text += part;
  return texts;
}

}  // namespace npuops
