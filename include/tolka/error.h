#pragma once

#include <stdexcept>

#define TOLKA_API __attribute__((visibility("default")))

namespace tolka {

/// What Tolka throws. The message says what was found and what to do about it.
class TOLKA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option has a value that Tolka, or the model at hand, does not accept.
class TOLKA_API OptionError : public Error {
 public:
  using Error::Error;
};

}  // namespace tolka
