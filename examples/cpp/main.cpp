// NMS on npuops' threads, and a variance on the host's.
#include <cstdio>
#include <npuops/nms.hpp>
#include <npuops/reductions.hpp>
#include <npuops/runtime.hpp>
#include <thread>
#include <vector>

int main() {
  const float rows[] = {50, 50, 40, 20, 0.5F, 51, 50, 40, 20, 0.5F, 50, 50, 40, 20, 2.1F};
  const float scores[] = {0.8F, 0.9F, 0.7F};
  const npuops::Detections detections{{rows, npuops::Format::Rotated}, scores};
  std::printf("kept");
  for (const npuops::Index row : nms(detections, {.iou_threshold = 0.5, .max_output = 300})) {
    std::printf(" %d", static_cast<int>(row));
  }

  int threads_used = 0;
  const npuops::HostThreads host(3, [&](int count, const auto& work) {
    std::vector<std::thread> threads;
    for (int k = 0; k < count; ++k) threads.emplace_back(work, k);
    for (std::thread& thread : threads) thread.join();
    threads_used = count;
  });
  std::vector<float> values(4'000'000, 1);
  std::fill_n(values.begin(), values.size() / 2, 4);
  double variance[1];
  npuops::variance({values, {2000, 2000}}, variance);
  std::printf("\nvariance %g on %d threads of the host\n", variance[0], threads_used);
}
