#include "cpu/blocks/weights.h"

#include <algorithm>
#include <cstring>

#include "core/block_rounding.h"
#include "core/host_memory.h"
#include "cpu/packing.h"

namespace tolka::cpu {
namespace {

const BlockFormat& packed_format(const StoredTensor& matrix) {
  return matrix.blocks == nullptr || matrix.blocks->type == BlockType::kF8 ? block_format(BlockType::kQ80)
                                                                           : *matrix.blocks;
}

Index packed_bytes(const StoredTensor& matrix) {
  return packed_format(matrix).bytes_of(round_up(matrix.shape[0], kStrip) * matrix.shape[1]);
}

// Calls visit(packed, offset, size) for each word and float16 of a row, with its offset in the plain row.
template <typename Visit>
void for_each_field(const ops::BlockPart& part, Index row, const Visit& visit) {
  const Index bytes = part.format->bytes;
  const Index halves = bytes % 4 == 2 ? 1 : 2;
  const Index words = (bytes - 2 * halves) / 4;
  const bool halves_lead = part.format->type != BlockType::kQ6K;
  const Index lane = row % kPanel;
  char* panel = part.bytes.row<char>(row - lane);
  for (Index block = 0; block < part.bytes.cols; block += bytes, panel += bytes * kPanel) {
    for (Index i = 0; i < words; ++i)
      visit(panel + (i * kPanel + lane) * 4, block + (halves_lead ? 2 * halves : 0) + 4 * i, 4);
    for (Index i = 0; i < halves; ++i)
      visit(panel + ((2 * words + i) * kPanel + lane) * 2, block + (halves_lead ? 0 : 4 * words) + 2 * i, 2);
  }
}

void write_row(const char* plain, const ops::BlockPart& part, Index row) {
  for_each_field(part, row,
                 [&](char* packed, Index offset, size_t size) { std::memcpy(packed, plain + offset, size); });
}

std::string read_row(const ops::BlockPart& part, Index row) {
  std::string plain(part.bytes.cols, '\0');
  for_each_field(part, row, [&](const char* packed, Index offset, size_t size) {
    std::memcpy(&plain[offset], packed, size);
  });
  return plain;
}

// As Q8_0, with the row's scale in each block.
void split_row(const StoredTensor& matrix, Index row, char* blocks) {
  const BlockFormat& format = block_format(BlockType::kQ80);
  const float scale = matrix.scale_of(row);
  for (Index first = 0; first < matrix.shape[1]; first += format.weights, blocks += format.bytes) {
    from_float(&scale, 1, DType::kFloat16, blocks);
    for (Index i = 0; i < format.weights; ++i)
      blocks[2 + i] = matrix.data[row * matrix.strides[0] + (first + i) * matrix.strides[1]];
  }
}

void pack_rows(const StoredTensor& matrix, Index first, Index last, const ops::BlockPart& part) {
  std::vector<float> values(part.format == matrix.blocks ? 0 : matrix.shape[1]);
  std::string rounded(values.size() + values.size() / 16, '\0');
  for (Index row = first; row < last; ++row) {
    if (matrix.dtype == DType::kInt8) {
      split_row(matrix, row, rounded.data());
    } else if (!values.empty()) {
      matrix.read_row(row, values.data());
      encode_row(BlockType::kQ80, values.data(), matrix.shape[1], rounded.data());
    }
    write_row(values.empty() ? matrix.data + row * matrix.strides[0] : rounded.data(), part, row);
  }
}

// A few megabytes at a time, so that the file never counts toward the process's memory as a whole.
void pack(ThreadPool& pool, const StoredTensor& matrix, const ops::BlockPart& part) {
  const Index slab = round_up(ceil_div(Index{8} << 20, part.bytes.cols), kPanel);
  for (Index start = 0; start < matrix.shape[0]; start += slab) {
    const Index rows = std::min(slab, matrix.shape[0] - start);
    pool.run(ceil_div(rows, kPanel), 8, [&](Index first, Index last, int /*thread*/) {
      pack_rows(matrix, start + first * kPanel, start + std::min(last * kPanel, rows), part);
    });
    if (matrix.file) matrix.file->release_pages();
  }
}

}  // namespace

bool stays_in_blocks(const ops::WeightsSource& source) {
  return std::all_of(source.matrices.begin(), source.matrices.end(), [&](const StoredTensor& matrix) {
    const bool splits = source.keeps_format && matrix.dtype == DType::kInt8 &&
                        matrix.shape[1] % block_format(BlockType::kQ80).weights == 0;
    return (matrix.blocks != nullptr || splits) &&
           (matrix.shape[0] % kStrip == 0 || &matrix == &source.matrices.back());
  });
}

Index block_bytes(const std::vector<ops::WeightsSource>& sources) {
  Index bytes = 0;
  for (const ops::WeightsSource& source : sources) {
    for (const StoredTensor& matrix : source.matrices) bytes += packed_bytes(matrix);
  }
  return bytes;
}

void load_blocks(ThreadPool& pool, const std::vector<ops::WeightsSource>& sources) {
  const Memory memory = allocate_host(block_bytes(sources));
  char* next = static_cast<char*>(memory.get());
  for (const ops::WeightsSource& source : sources) {
    ops::Weights& weights = *source.target = {};
    weights.inputs = source.inputs();
    for (const StoredTensor& matrix : source.matrices) {
      const BlockFormat& format = packed_format(matrix);
      const Index row_bytes = format.bytes_of(weights.inputs);
      const Tensor bytes{memory, next, DType::kInt8, round_up(matrix.shape[0], kStrip), row_bytes, row_bytes};
      weights.blocks.push_back({&format, weights.outputs, bytes});
      pack(pool, matrix, weights.blocks.back());
      weights.outputs += matrix.shape[0];
      next += packed_bytes(matrix);
    }
  }
}

const ops::BlockPart& part_with(const ops::Weights& weights, Index output) {
  return *std::find_if(weights.blocks.rbegin(), weights.blocks.rend(),
                       [&](const ops::BlockPart& part) { return part.first_output <= output; });
}

void unpack_blocks(const ops::Weights& weights, Index output, float* values) {
  const ops::BlockPart& part = part_with(weights, output);
  part.format->decode_row(read_row(part, output - part.first_output).data(), weights.inputs, values);
}

void copy_blocks(const ops::BlockPart& source, Index source_row, const ops::BlockPart& target,
                 Index target_row) {
  write_row(read_row(source, source_row).data(), target, target_row);
}

}  // namespace tolka::cpu
