// npuops_threads: puts the thread team through its states, for ThreadSanitizer to watch. The jobs
// write plain memory, so any hand-over that lacks an ordering is a report.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "checks.hpp"
#include "npuops/nms.hpp"
#include "npuops/pairs.hpp"
#include "npuops/polygons.hpp"
#include "npuops/reductions.hpp"
#include "npuops/runtime.hpp"
#include "runtime/parallel.hpp"

namespace npuops::tests {
namespace {

using namespace std::chrono_literals;

constexpr Index kItems = 2000;
constexpr double kShortJob = 2e6;  // in nanoseconds, as claimed; enough to start a team
constexpr double kLongJob = 1e9;   // enough to call back helpers that rest

// Each job reads what the last one wrote, on whichever threads.
void run_jobs(int jobs, std::chrono::milliseconds pause) {
  std::vector<int> counts(kItems);
  for (int job = 0; job < jobs; ++job) {
    parallel_for(kItems, job % 4 == 0 ? kLongJob : kShortJob, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) ++counts[k];
      std::this_thread::yield();
    });
    expect(std::ranges::count(counts, job + 1) == kItems, "a job runs each item once");
    std::this_thread::sleep_for(pause);
  }
}

void helpers_take_part() {
  const std::thread::id caller = std::this_thread::get_id();
  const auto give_up = std::chrono::steady_clock::now() + 20s;
  std::atomic<bool> was_helped{false};
  while (!was_helped && std::chrono::steady_clock::now() < give_up) {
    parallel_for(64, kLongJob, [&](Index /*begin*/, Index /*end*/) {
      if (std::this_thread::get_id() != caller) was_helped = true;
      std::this_thread::sleep_for(100us);
    });
  }
  expect(was_helped, "another thread helps with a long job");
}

void helpers_spin_sleep_and_end() {
  run_jobs(300, 0ms);
  run_jobs(30, 2ms);
  run_jobs(4, 80ms);
}

void an_exception_reaches_the_caller() {
  for (Index bad = 0; bad < kItems; bad += 50) {
    std::string caught;
    try {
      parallel_for(kItems, kLongJob, [&](Index /*begin*/, Index end) {
        if (end > bad) throw std::runtime_error("bad item");
      });
    } catch (const std::runtime_error& error) {
      caught = error.what();
    }
    expect(caught == "bad item", "a job's exception is thrown to its caller");
  }
}

void callers_share_teams_while_the_count_changes() {
  std::vector<std::future<void>> callers(4);
  for (auto& caller : callers) caller = std::async(std::launch::async, run_jobs, 100, 1ms);
  for (const int threads : {2, 5, 1, 3}) {
    set_num_threads(threads);
    std::this_thread::sleep_for(20ms);
  }
  for (auto& caller : callers) caller.get();
}

// These are the operators whose tasks share more than their input.
void operators_agree_with_one_thread() {
  constexpr Index kTriangles = 10'000;
  Choices choices({}, 1);
  std::vector<float> xy(6 * kTriangles);
  for (Index k = 0; k < kTriangles; ++k) {
    const double place[] = {choices.between(0, 1000), choices.between(0, 1000)};
    for (Index c = 0; c < 6; ++c)
      xy[6 * k + c] = static_cast<float>(place[c % 2] + choices.between(0, 20));
  }
  std::vector<float> scores(kTriangles);
  std::iota(scores.begin(), scores.end(), 0.0F);
  const auto results_on = [&](int threads) {
    set_num_threads(threads);
    const Polygons triangles({xy, kTriangles, 3});
    std::vector<Index> results = nms({triangles, scores}, {.iou_threshold = 0.1});
    const OverlappingPairs pairs(LabelledBoxes{triangles});
    std::vector<Index> rows(pairs.size());
    std::vector<Index> columns(pairs.size());
    std::vector<float> overlaps(pairs.size());
    pairs.write(rows, columns, overlaps);
    results.insert(results.end(), columns.begin(), columns.end());
    Index largest[1];
    arg_extremum(ArrayView(xy, {std::ssize(xy)}), largest, {});
    results.push_back(largest[0]);
    return results;
  };
  expect(results_on(1) == results_on(3), "results do not depend on the thread count");
}

}  // namespace
}  // namespace npuops::tests

int main() try {
  using namespace npuops::tests;
  expect(npuops::has_openmp() == NPUOPS_EXPECTS_OPENMP, "the team is of the expected kind");
  npuops::set_num_threads(3);
  helpers_take_part();
  helpers_spin_sleep_and_end();
  an_exception_reaches_the_caller();
  callers_share_teams_while_the_count_changes();
  operators_agree_with_one_thread();
  std::puts("threads passed");
  return 0;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
