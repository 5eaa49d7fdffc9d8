// Running C++ without the GIL, and still noticing Ctrl-C.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <thread>
#include <utility>

namespace npuops::python {

inline thread_local PyThreadState* released_state = nullptr;

// At interpreter exit, taking the GIL unwinds a daemon thread, which C++ frames turn into an abort.
// The thread sleeps until the process ends instead.
inline void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// The Python error is already set.
struct SignalRaised : std::exception {};

// Runs Python's handlers of pending signals, and tells whether one raised.
inline bool has_signal_raised() {
  PyThreadState* state = released_state;
  if (state == nullptr) return false;
  released_state = nullptr;  // a signal handler may call the library
  take_gil(state);
  const bool raised = PyErr_CheckSignals() != 0;
  released_state = PyEval_SaveThread();
  return raised;
}

template <class Work>
void without_gil(const Work& work) {
  std::exception_ptr error;
  released_state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  take_gil(std::exchange(released_state, nullptr));
  if (PyErr_Occurred() != nullptr) throw pybind11::error_already_set();
  if (error) std::rethrow_exception(error);
}

// Work on few elements or pairs keeps the GIL. Releasing it would take a good part of the call, and
// beside a busy thread, getting it back takes milliseconds.
template <class Work>
void without_gil_if_large(std::int64_t elements, const Work& work) {
  constexpr std::int64_t kFewElements = 4096;
  if (elements <= kFewElements) return work();
  without_gil(work);
}

template <class Work>
auto result_without_gil(const Work& work) {
  std::optional<decltype(work())> result;
  without_gil([&] { result.emplace(work()); });
  return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): set, or it threw
}

}  // namespace npuops::python
