// The third stage: from verdicts to precision and recall, and from those to the headline numbers.
#pragma once

#include "evaluation/matching.hpp"

namespace npuops {

// One score for each threshold of the verdicts, which are best first. There must be objects.
void accumulate(std::span<const Verdict> verdicts, Index objects, const Rules& rules,
                std::span<ClassScore> scores);

// Fills in the summary from the scores.
void summarize(const Rules& rules, std::optional<Index> cap, Evaluation& result);

}  // namespace npuops
