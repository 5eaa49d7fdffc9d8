// How the intersection of two quads changes with their corners.
//
// Moving an edge outward adds area only along the part of it that lies inside the other shape, so
// the derivative is an integral over those parts. They are found without a list of points: along
// the edge's line, each edge of the other shape that crosses it switches "inside" on or off.
#include "geometry/kernels/shapes.hpp"
#include "kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// `shift` is the origin of b seen from that of a.
NPUOPS_INLINE void write_gradient(const Quad& a, const Quad& b, Point shift, Shapes out,
                                  Index first) {
  Point gradient[4] = {};
  for (int k = 0; k < 4; ++k) {
    const Point edge = a.corners[(k + 1) % 4] - a.corners[k];
    const F64 length = max(dot(edge, edge), splat<F64>(1e-300));
    F64 along[4];
    F64 side[4];
    F64 sign[4];
    for (int j = 0; j < 4; ++j) {
      const Point corner = (b.corners[j] - a.corners[k]) + shift;
      along[j] = dot(edge, corner) / length;
      side[j] = cross(edge, corner);
      // A corner on the line, up to rounding, gets sign 0. Edges that coincide then count half,
      // which is the mean of the derivatives on their two sides.
      const F64 noise =
          2e-15 * (length + (abs(edge.x) + abs(edge.y)) * (abs(corner.x) + abs(corner.y)));
      side[j] = abs(side[j]) > noise ? side[j] : F64{};
      sign[j] = side[j] == 0 ? F64{} : flip_sign(splat<F64>(0.5), bit_cast<U64>(side[j]));
    }
    F64 inside{};  // the integrals of 1 and of t over the inside parts, for t from 0 to 1
    F64 moment{};
    for (int j = 0; j < 4; ++j) {
      const int next = (j + 1) % 4;
      const F64 leaves = sign[next] - sign[j];
      const F64 share = side[j] / (leaves == 0 ? splat<F64>(1) : side[j] - side[next]);
      const F64 t = clamp(along[j] + share * (along[next] - along[j]), F64{}, splat<F64>(1));
      inside += leaves * t;
      moment += 0.5 * leaves * t * t;
    }
    const auto outward = [&](F64 weight) { return Point{weight * edge.y, -weight * edge.x}; };
    gradient[k] = gradient[k] + outward(inside - moment);
    gradient[(k + 1) % 4] = gradient[(k + 1) % 4] + outward(moment);
  }
  for (int k = 0; k < 4; ++k) {
    store(out.data + 2 * k * out.pitch + first, gradient[k].x);
    store(out.data + (2 * k + 1) * out.pitch + first, gradient[k].y);
  }
}

void corner_gradients(Shapes a, Shapes b, Index count, Shapes out) {
  for (Index k = 0; k < count; k += kDoubles) {
    const auto first = load_shapes<Quad>(a, k);
    const auto second = load_shapes<Quad>(b, k);
    write_gradient(first, second, second.origin - first.origin, out, k);
  }
}

}  // namespace

void add_gradient(BoxKernels& table) { table.corner_gradients = corner_gradients; }

}  // namespace npuops::NPUOPS_TARGET
