// Telling the head that the caller named from the other arrays that detectors put out. An array
// does not say what its channels mean, so the checks judge by its values.
#pragma once

#include <optional>
#include <string>

#include "detection/head.hpp"

namespace npuops {

// Below this many anchors a raw head is made up or cut down, and no statistic of it means anything.
// The smallest real one, of a 64 x 64 input, has 84.
inline constexpr Index kFewestRealAnchors = 64;

// The message of an error that says what the array looks like instead, if anything does.
using Objection = std::optional<std::string>;

// Of a raw head this reads only the last channel and a small sample of the anchors.
Objection check_head(const Head& head, Index image, const BestScores& best,
                     const DecodeOptions& options);

}  // namespace npuops
