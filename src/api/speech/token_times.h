// When each token of a transcript is spoken, by Whisper's method: the attention of a few heads to the sound
// is evened out, and dynamic time warping finds the best path through it.
#pragma once

#include <utility>
#include <vector>

#include "decode/request.h"

namespace tolka::api {

// Scores `text` after `prompt`, and gives the heads' attention. It lacks only the sound.
decode::Request alignment_request(const std::vector<int>& prompt, const std::vector<int>& text, int end_token,
                                  const std::vector<model::Head>& heads);

// From that request's result: pairs of a token and an encoder position, from the first of both to the end
// token and the last position with sound. A position is two `frames`. `median_width` is odd.
std::vector<std::pair<int, int>> alignment_path(const decode::Result& result, Index heads, Index text_length,
                                                Index frames, int median_width);

}  // namespace tolka::api
