// Pairs a second of the IoU matrix and of the losses.
#include "npuops/overlap.hpp"

#include "cases.hpp"
#include "npuops/loss.hpp"

namespace npuops::bench {
namespace {

void add_matrix(const std::string& kind, const std::string& name, Index count, double side) {
  add_case("iou/" + kind + "/" + name, [=](benchmark::State& state) {
    const SceneAs a(kind, scene(count, side, 1, 1));
    const SceneAs b(kind, scene(count, side, 1, 2));
    std::vector<float> out(count * count);
    while (state.KeepRunning()) overlap(a.boxes(), b.boxes(), out);
    set_rate(state, "pairs", std::ssize(out));
  });
}

void add_loss(const std::string& name, Loss kind, Index count) {
  add_case("loss/" + name + "/" + std::to_string(count), [=](benchmark::State& state) {
    const std::vector<float> a = scene(count, 50, 1, 1);
    const std::vector<float> b = scene(count, 50, 1, 2);
    std::vector<float> losses(count);
    std::vector<float> gradients(a.size());
    while (state.KeepRunning()) {
      box_loss({a, Format::Rotated}, {b, Format::Rotated}, kind, losses, {.by_a = gradients});
    }
    set_rate(state, "pairs", count);
  });
}

}  // namespace

void add_cases() {
  for (const char* kind : kShapeKinds) {
    add_matrix(kind, "all_touching", 1000, 10);
    add_matrix(kind, "crowded", 1000, 100);
    add_matrix(kind, "tile", 2000, 1024);
    add_matrix(kind, "small", 64, 640);
  }
  for (const Index count : {512, 100'000}) {
    add_loss("iou", Loss::Iou, count);
    add_loss("giou", Loss::Giou, count);
  }
}

}  // namespace npuops::bench
