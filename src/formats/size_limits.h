#pragma once

namespace tolka::formats {

// Limits on a config's sizes. All lie far above any published model's.
constexpr int kMaxLayers = 1024;
constexpr int kMaxWidth = 1 << 17;
constexpr int kMaxVocabulary = 1 << 22;
constexpr int kMaxPositions = 1 << 15;

}  // namespace tolka::formats
