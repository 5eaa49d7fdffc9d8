// Checks of the values in rows, beside `validate` in boxes.hpp.
#pragma once

#include <optional>
#include <string>

#include "geometry/shapes/rows.hpp"

namespace npuops {

// A flat row as the caller would index it, such as [2, 7].
std::string subscript(std::span<const Index> axes, Index row);

std::optional<Row> first_bad_row(const Boxes& boxes, RowRange rows);

// Throws a message that calls the row `label`, and says what is wrong with it.
[[noreturn]] void refuse_row(const Boxes& boxes, Row row, const std::string& label);

// Throws for the first bad one of these rows, unless the boxes admit bad rows.
void validate(const Boxes& boxes, RowRange rows);

}  // namespace npuops
