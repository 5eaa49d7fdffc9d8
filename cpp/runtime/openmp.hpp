// The only OpenMP in the library. It needs nothing newer than OpenMP 4.0, since the libgomp that
// another library has loaded first may be an old one. A build without OpenMP gives the same
// service with plain threads.
#pragma once

#include <functional>

namespace npuops {

// OpenMP's thread count for this thread, which other libraries may have set.
int openmp_setting() noexcept;

// The cores as OpenMP counts them for its default setting: on Windows, only one group of 64.
int openmp_default() noexcept;

// The cores that OpenMP's threads can run on.
int openmp_cores() noexcept;

// Opens a region in which up to `count` threads each call member(0), member(1), ..., and returns
// when all have. If OpenMP binds threads to places, the first place belongs to the thread that
// started this one, and whoever is bound there calls member(-1).
void run_openmp_team(int count, const std::function<void(int)>& member);

}  // namespace npuops
