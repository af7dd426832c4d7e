// How a GPU keeps the block formats: a weight is scale * (integer - middle) + offset, with a 16-bit scale and
// offset for each group of inputs. Stacked matrices share the layout that holds them all.
//
// Four lanes share a run of 128 inputs, each with 8 neighbours of every 32, as skinny_gemm.cu multiplies
// them. Two runs are a unit: its lanes' low bits, their other bits, and then the scales. A row is whole
// units, with zeros beyond its inputs. NVRTC compiles this file too.
#pragma once

namespace tolka {
namespace cuda {

constexpr int kRunInputs = 128;
constexpr int kUnitInputs = 2 * kRunInputs;

struct GroupLayout {
  int bits;   // 4, 5, 6 or 8.
  int group;  // 16 or 32.
  bool has_offsets;

  // A set is a lane's four scales, and then any offsets.
  constexpr int set_bytes() const { return has_offsets ? 16 : 8; }
  constexpr int unit_bytes() const { return 32 * bits + 64 / group * set_bytes(); }
  constexpr int row_bytes(int inputs) const {
    return (inputs + kUnitInputs - 1) / kUnitInputs * unit_bytes();
  }
  // In shared memory, where neighbouring lines start in opposite banks.
  constexpr int line_bytes(int inputs) const { return (row_bytes(inputs) + 63) / 128 * 128 + 64; }

  // Of a lane's bytes in a row.
  constexpr int low_at(int run, int lane) const { return run / 2 * unit_bytes() + (run % 2 * 4 + lane) * 16; }
  constexpr int high_at(int run, int lane) const {
    return run / 2 * unit_bytes() + 128 + (run % 2 * 4 + lane) * 4 * (bits - 4);
  }
  constexpr int set_at(int run, int lane) const {
    return run / 2 * unit_bytes() + 32 * bits + (run % 2 * 4 + lane) * 8 / group * set_bytes();
  }
};

}  // namespace cuda
}  // namespace tolka
