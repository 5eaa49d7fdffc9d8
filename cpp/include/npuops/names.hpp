// The names by which Python and the ONNX nodes choose an enumerator. Each enum's table of names
// stands beside the enum, and every front end reads it from there.
#pragma once

namespace npuops {

template <class Enum>
struct Named {
  const char* name;
  Enum value;
};

}  // namespace npuops
