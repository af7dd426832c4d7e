// Where the results of an unfinished run are, for the last message of the process.
#pragma once

#include <string>

namespace tolka::cli {

// Replaces what was noted for `output`. An empty `clause` withdraws it. From the first note on, the signals
// that ask a program to end print the notes first.
void note_partial_output(const void* output, const std::string& clause);

// The clauses, each after a semicolon.
const char* partial_outputs();

}  // namespace tolka::cli
