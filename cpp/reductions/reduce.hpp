// Runs a reduction plan on threads.
#pragma once

#include "reductions/plan.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

// Running results for a tile: Reducer::kFields arrays with one Reducer::Word a lane.
template <class Word>
struct TileState {
  Word* words;
  Index pitch;
  Index count;  // elements a lane so far

  Word* field(int k) const { return words + k * pitch; }
};

// A Reducer has:
//   add(state, tile, step, buffer)   takes in one step; false when later steps cannot matter
//   join(state, later, tile)         takes in the state of a later part
//   finish(state, tile)              writes the outputs
template <class Reducer>
void reduce(const ReductionPlan& plan, Reducer& reducer) {
  using Word = typename Reducer::Word;
  using State = TileState<Word>;
  const Index steps = plan.steps.count();
  const auto run_steps = [&](State& state, Walk::Stop tile, Index begin, Index end) {
    alignas(64) char buffer[kPackBytes];
    InterruptBudget budget;
    for (Index n = begin; n < end; ++n) {
      const Walk::Stop step = plan.steps[n];
      if (!reducer.add(state, tile, step, buffer)) return;
      state.count += plan.depth_of(step);
      budget.spend(64);
    }
  };

  if (plan.parts == 1) {
    parallel_for(plan.tiles.count(), plan.nanoseconds, [&](Index begin, Index end) {
      alignas(64) Word words[Reducer::kFields * kMaxPanelLanes];
      for (Index n = begin; n < end; ++n) {
        const Walk::Stop tile = plan.tiles[n];
        State state{words, kMaxPanelLanes, 0};
        run_steps(state, tile, 0, steps);
        reducer.finish(state, tile);
      }
    });
    return;
  }

  // Neighbouring tasks are neighbouring tiles of one part, which are mostly neighbours in memory.
  const Index tiles = plan.tiles.count();
  const Index tasks = tiles * plan.parts;
  const Index pitch = round_up(plan.tiles.piece(), plan.by_rows ? 8 : kMaxVectorLanes);
  const Buffer<Word> words(tasks * Reducer::kFields * pitch);
  const Buffer<State> states(tasks);
  parallel_for(tasks, plan.nanoseconds, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index part = task / tiles;
      State state{&words[task * Reducer::kFields * pitch], pitch, 0};
      run_steps(state, plan.tiles[task % tiles], steps * part / plan.parts,
                steps * (part + 1) / plan.parts);
      states[task] = state;
    }
  });
  const IeeeMode mode;
  for (Index n = 0; n < tiles; ++n) {
    const Walk::Stop tile = plan.tiles[n];
    for (Index later = n + tiles; later < tasks; later += tiles) {
      reducer.join(states[n], states[later], tile);
      states[n].count += states[later].count;
    }
    reducer.finish(states[n], tile);
  }
}

}  // namespace npuops
